"""Optimization variance beside test error by epoch, and where each would stop training.

The claim: optimization variance, from the training set alone, follows test error closely enough to
replace a validation set (Zhang, Wu, Xiong and Dai, 2021).
"""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from starting_kit.studies import figures
from starting_kit.studies.curves import correlation, standard_error
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Row, Track
from starting_kit.studies.stopping_rule import WINDOW, StoppingRule


def measure(experiment: Experiment, track: Track) -> Iterator[Row]:
    """Yields a row for each epoch. Training goes on past the stop, to show what the rule missed."""
    from starting_kit.studies.tensorflow.learner import Learner
    from starting_kit.studies.tensorflow.trial_steps import TrialSteps

    learner, rule = Learner(experiment, experiment.train), StoppingRule()
    trials = TrialSteps(
        tuple(experiment.train), batch_size=experiment.point.batch_size, seed=experiment.seed
    )
    for epoch in track(range(1, experiment.epochs + 1)):
        learner.train_until(epoch)
        test_error = learner.misclassified(experiment.test).mean()
        rule.add(trials.optimization_variance(learner.model))
        yield {
            "epoch": epoch,
            "optimization_variance": rule.values[-1],
            "moving_average": rule.average,
            "test_error": test_error,
            "test_samples": len(experiment.test.labels),
        }


def _rule(table: pd.DataFrame) -> StoppingRule:
    rule = StoppingRule()
    for value in table.optimization_variance:
        rule.add(value)
    return rule


def summary(table: pd.DataFrame) -> list[str]:
    rule, table = _rule(table), table.set_index("epoch")

    def error(epoch: int) -> str:
        noise = standard_error(table.test_error[epoch], table.test_samples[epoch])
        return f"epoch {epoch}, test error {table.test_error[epoch]:.1%} ± {noise:.1%}"

    stop = f"stops at epoch {rule.stopped}" if rule.stopped else "has not stopped by the end"
    later = table.loc[WINDOW + 1 :]
    return [
        f"Picked: {error(rule.picked)}. The rule {stop}.",
        f"Best: {error(table.test_error.idxmin())}.",
        f"Last: {error(table.index[-1])}.",
        "Correlation of optimization variance with test error: "
        f"{correlation(table.optimization_variance, table.test_error)}; after epoch {WINDOW}: "
        f"{correlation(later.optimization_variance, later.test_error)}.",
    ]


def draw(table: pd.DataFrame) -> Figure:
    rule, table = _rule(table), table.set_index("epoch")
    figure = figures.new_figure(10, 5.2)
    variance, error = figure.subplots(2, sharex=True)
    variance.semilogy(table.optimization_variance, ".", color=figures.ORANGE, alpha=0.4)
    variance.plot(table.moving_average, color=figures.ORANGE)
    figures.label(variance, f"Optimization variance, and its average over {WINDOW} epochs")
    error.plot(table.test_error, color=figures.BLACK)
    figures.magnify_lows(error, table.test_error)
    figures.label(error, "Test error", percent=True)
    error.set_xlabel("Epoch")
    error.xaxis.set_major_locator(MaxNLocator(integer=True))
    for name, epoch, colour, style in (
        ("Picked", rule.picked, figures.ORANGE, "--"),
        ("Stopped", rule.stopped, figures.GREY, ":"),
        ("Best", table.test_error.idxmin(), figures.BLUE, "-."),
    ):
        for axes in (variance, error) if epoch else ():
            axes.axvline(epoch, color=colour, linestyle=style, label=f"{name}: epoch {epoch}")
    figures.legend_below(error)
    return figure
