"""Bias and variance on the test set by epoch, over models trained on different subsets.

The claim: bias falls and stays low, while variance follows test error, so that it is variance which
makes double descent (Zhang, Wu, Xiong and Dai, 2021).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from starting_kit.studies import figures
from starting_kit.studies.curves import checkpoints, correlation, largest_rise
from starting_kit.studies.decomposition import DECOMPOSITIONS
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Row, Track
from tasks_data.training.datasets import Examples

TITLES = {"squared": "Squared loss", "cross_entropy": "Cross-entropy", "zero_one": "0/1 loss"}


def measure(experiment: Experiment, track: Track, *, looks: int, models: int) -> Iterator[Row]:
    """Trains each model on a random half of the training set. Yields a row per epoch and loss."""
    from starting_kit.studies.tensorflow.learner import Learner

    (inputs, labels), test = experiment.train, experiment.test
    rng = np.random.default_rng(experiment.seed)
    halves = [rng.permutation(len(labels))[: len(labels) // 2] for _ in range(models)]
    learners = [
        Learner(experiment, Examples(inputs[rows], labels[rows]), number)
        for number, rows in enumerate(halves)
    ]
    due = checkpoints(experiment.epochs, looks)
    for epoch in track(range(1, experiment.epochs + 1)):
        for learner in learners:
            learner.train_until(epoch)
        if epoch not in due:
            continue
        logits = np.array([learner.logits(test.inputs) for learner in learners])
        for name, decompose in DECOMPOSITIONS.items():
            parts = decompose(logits, test.labels)
            yield {
                "epoch": epoch,
                "loss_function": name,
                "loss": parts.loss.mean(),
                "bias": parts.bias.mean(),
                "variance": parts.variance.mean(),
                "beta_variance": (parts.beta * parts.variance).mean(),
            }


def _rows_of_loss(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[table.loss_function == name].set_index("epoch")


def summary(table: pd.DataFrame) -> list[str]:
    parts = _rows_of_loss(table, "zero_one")
    lines = [f"Correlation of test error with variance: {correlation(parts.loss, parts.variance)}."]
    if rise := largest_rise(parts.loss):
        before, after = (parts.loc[epoch] for epoch in rise)
        later = parts.loc[rise[0] :]
        lines += [
            f"Test error rises most from epoch {rise[0]} to {rise[1]}: "
            f"{before.loss:.1%} to {after.loss:.1%}.",
            f"Meanwhile bias goes from {before.bias:.1%} to {after.bias:.1%}, "
            f"and variance from {before.variance:.1%} to {after.variance:.1%}.",
            f"From epoch {rise[0]} on, correlation of test error with variance: "
            f"{correlation(later.loss, later.variance)}; "
            f"with bias: {correlation(later.loss, later.bias)}.",
        ]
    return lines


def draw(table: pd.DataFrame) -> Figure:
    """Plots each loss. The lower row omits the first epochs, whose values dwarf the rest."""
    figure = figures.new_figure(10, 6)
    columns = figure.subplots(2, len(TITLES)).T
    for (whole, late), (name, title) in zip(columns, TITLES.items(), strict=True):
        parts = _rows_of_loss(table, name)
        later = parts.iloc[len(parts) // 4 :]
        _plot(whole, parts, title, is_error=name == "zero_one")
        _plot(late, later, f"From epoch {later.index[0]}", is_error=name == "zero_one")
    figures.legend_below(whole)
    return figure


def _plot(axes: Axes, parts: pd.DataFrame, title: str, *, is_error: bool) -> None:
    axes.plot(parts.loss, color=figures.BLACK, label="Loss on the test set")
    axes.plot(parts.bias, color=figures.BLUE, label="Bias")
    axes.plot(parts.variance, color=figures.ORANGE, label="Variance")
    if is_error:
        weighted = "β \N{MULTIPLICATION SIGN} variance"
        axes.plot(parts.beta_variance, "--", color=figures.ORANGE, label=weighted)
    figures.label(axes, title, percent=is_error)
    figures.logarithmic_epochs(axes)
