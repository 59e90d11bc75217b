"""Optimization variance against test accuracy, over eight widths of one architecture.

The claim: they correlate at -0.94, for ResNet-18 on CIFAR-10 (Zhang, Wu, Xiong and Dai, 2021).
"""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import pearsonr

from starting_kit.measures import optimization_variance
from starting_kit.studies import figures
from starting_kit.studies.curves import correlation, standard_error
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Row, Track

QUARTERS = range(1, 9)


def measure(experiment: Experiment, track: Track) -> Iterator[Row]:
    """Trains a network of each width, and yields a row for each.

    The trial steps are plain gradient descent, since Adam's state differs between widths.
    """
    from starting_kit.studies.tensorflow.learner import Learner

    train, test, epochs = experiment.train, experiment.test, experiment.epochs
    for step in track(range(len(QUARTERS) * epochs)):
        k, epoch = QUARTERS[step // epochs], step % epochs + 1
        width = experiment.point.width * k // 4
        if epoch == 1:
            learner = Learner(experiment.with_width(width), train, k)
        learner.train_until(epoch)
        if epoch == epochs:
            yield {
                "k": k,
                "width": width,
                "parameters": learner.model.count_params(),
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


def summary(table: pd.DataFrame) -> list[str]:
    variance, accuracy = table.optimization_variance, table.test_accuracy
    r = correlation(variance, accuracy)
    if r != "undefined":
        low, high = pearsonr(variance, accuracy).confidence_interval()
        r += f" (95% interval {low:.2f} to {high:.2f})"
    lines = [
        f"Correlation of optimization variance with test accuracy: {r}.",
        f"Without the narrowest network: {correlation(variance[1:], accuracy[1:])}.",
    ]
    for name, row in (("Least variance", variance.idxmin()), ("Best", accuracy.idxmax())):
        lines.append(f"{name}: width {table.width[row]}, test accuracy {accuracy[row]:.1%}.")
    return lines


def draw(table: pd.DataFrame) -> Figure:
    figure = figures.new_figure(10, 3.5)
    accuracy, variance, both = figure.subplots(1, 3)
    noise = table.test_accuracy.combine(table.test_samples, standard_error)
    accuracy.errorbar(table.width, table.test_accuracy, noise, fmt="o-", color=figures.BLACK)
    figures.label(accuracy, "Test accuracy ± standard error", percent=True)
    variance.semilogy(table.width, table.optimization_variance, "o-", color=figures.ORANGE)
    figures.label(variance, "Optimization variance")
    for axes in (accuracy, variance):
        axes.set(xlabel="Width", xticks=table.width)
    both.plot(table.optimization_variance, table.test_accuracy, "o", color=figures.BLUE)
    r = correlation(table.optimization_variance, table.test_accuracy)
    figures.label(both, f"Pearson correlation: {r}", percent=True)
    both.set(xlabel="Optimization variance", ylabel="Test accuracy")
    both.ticklabel_format(axis="x", scilimits=(0, 0), useMathText=True)
    return figure
