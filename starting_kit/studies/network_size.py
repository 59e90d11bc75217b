"""Optimization variance against test accuracy, over eight widths of one architecture.

The claim: they correlate at -0.94, for ResNet-18 on CIFAR-10 (Zhang, Wu, Xiong and Dai, 2021).
"""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import pearsonr

from starting_kit.blocks.weights import weights
from starting_kit.measures import optimization_variance
from starting_kit.studies import figures
from starting_kit.studies.curves import correlation, correlations
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.learner import new_learner
from starting_kit.studies.results import Row, Track
from starting_kit.studies.seeds import by_seed, heading, mean_and_spread

QUARTERS = range(1, 9)


def measure(experiment: Experiment, track: Track) -> Iterator[Row]:
    """Trains a network of each width, and yields a row for each.

    The trial steps are plain gradient descent, since Adam's state differs between widths.
    """
    train, test, epochs = experiment.train, experiment.test, experiment.epochs
    for step in track(range(len(QUARTERS) * epochs)):
        k, epoch = QUARTERS[step // epochs], step % epochs + 1
        width = experiment.point.width * k // 4
        if epoch == 1:
            learner = new_learner(experiment.with_width(width), train, k)
        learner.train_until(epoch)
        if epoch == epochs:
            yield {
                "k": k,
                "width": width,
                "parameters": sum(math.prod(w.shape) for w in weights(learner.model)),
                "train_accuracy": 1 - learner.misclassified(train).mean(),
                "test_accuracy": 1 - learner.misclassified(test).mean(),
                "test_samples": len(test.labels),
                "optimization_variance": optimization_variance.complexity(
                    learner.model,
                    learner.dataset,
                    batch_size=experiment.point.batch_size,
                    seed=experiment.seed,
                ),
            }


def _by_width(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    variance = by_seed(table, "optimization_variance", "width")
    return variance, by_seed(table, "test_accuracy", "width")


def _correlation_of_means(variance: pd.DataFrame, accuracy: pd.DataFrame) -> str:
    means = variance.mean(axis=1), accuracy.mean(axis=1)
    if math.isnan(r := correlation(*means)):
        return "undefined"
    low, high = pearsonr(*means).confidence_interval()
    return f"{r:.2f} (95% interval {low:.2f} to {high:.2f})"


def summary(table: pd.DataFrame) -> list[str]:
    variance, accuracy = _by_width(table)
    lines = [
        heading(table),
        "Correlation of optimization variance with test accuracy: "
        f"{correlations(variance, accuracy)}.",
        f"Without the narrowest network: {correlations(variance.iloc[1:], accuracy.iloc[1:])}.",
        f"Between the widths' means: {_correlation_of_means(variance, accuracy)}.",
    ]
    widest = pd.Series(accuracy.index[-1], accuracy.columns)
    choices = {"Least variance": variance.idxmin(), "Best": accuracy.idxmax(), "Widest": widest}
    for name, widths in choices.items():
        reached = pd.Series([accuracy[seed][width] for seed, width in widths.items()])
        lines.append(
            f"{name}: width {mean_and_spread(widths, '.0f')}, "
            f"test accuracy {mean_and_spread(reached)}."
        )
    return lines


def draw(table: pd.DataFrame) -> Figure:
    figure, (variances, accuracies) = figures.new_figure(10, 3.5), _by_width(table)
    accuracy, variance, both = figure.subplots(1, 3)
    figures.mean_with_band(accuracy, accuracies, figures.BLACK, style="o-")
    figures.label(accuracy, "Test accuracy", percent=True)
    figures.mean_with_band(variance, variances, figures.ORANGE, style="o-")
    figures.label(variance, "Optimization variance")
    variance.ticklabel_format(axis="y", scilimits=(0, 0), useMathText=True)
    for axes in (accuracy, variance):
        axes.set(xlabel="Width", xticks=variances.index)
    both.plot(table.optimization_variance, table.test_accuracy, "o", color=figures.BLUE, alpha=0.7)
    figures.label(both, f"Correlation: {correlations(variances, accuracies)}", percent=True)
    both.set(xlabel="Optimization variance", ylabel="Test accuracy")
    both.ticklabel_format(axis="x", scilimits=(0, 0), useMathText=True)
    return figure
