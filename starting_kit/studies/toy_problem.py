"""Spectra on and off the data manifold, in three dimensions (Zhang, Xiong and Wu, 2021).

The classes are two parallel lines, on either side of the plane z = 0. The middle point of class 0
is labelled 1. A third line crosses class 0's at that point, at a right angle and at the same
height: it belongs to class 0, but holds no other training example.

The claim: once that point is memorized, high frequencies fade off the manifold, but not on it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from starting_kit.studies import figures
from starting_kit.studies.curves import checkpoints
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Row, Track
from starting_kit.studies.spectra import CUTOFF, POINTS, energy_columns, spectrum_columns
from tasks_data.training.datasets import Examples, Split
from tasks_data.training.settings import Hyperparameters

HEIGHT = 0.2
EXAMPLES_A_CLASS = 51
PERTURBED = EXAMPLES_A_CLASS // 2
NETWORK = Hyperparameters(width=100, depth=3, batch_size=2 * EXAMPLES_A_CLASS, learning_rate=5e-4)
CHECKPOINTS = 150


def _line(axis: int, z: float, points: int) -> np.ndarray:
    line = np.full((points, 3), [0, 0, z], np.float32)
    line[:, axis] = np.linspace(-1, 1, points)
    return line


LINES = {"on": _line(0, HEIGHT, POINTS), "off": _line(1, HEIGHT, POINTS)}


def training_set() -> Examples:
    inputs = np.concatenate([_line(0, z, EXAMPLES_A_CLASS) for z in (HEIGHT, -HEIGHT)])
    labels = np.repeat(np.array([0, 1], np.int32), EXAMPLES_A_CLASS)
    labels[PERTURBED] = 1
    return Examples(inputs, labels)


def measure(experiment: Experiment, track: Track, *, epochs: int) -> Iterator[Row]:
    """Trains the toy network, and yields each line's spectrum at some epochs.

    An epoch is one step on all the examples. Only the experiment's seed is used.
    """
    from starting_kit.studies.tensorflow.learner import Learner

    train = training_set()
    mislabelled = np.arange(len(train.labels)) == PERTURBED
    toy = Experiment(Split(train, train, 2), mislabelled, "mlp", NETWORK, epochs, experiment.seed)
    learner, due = Learner(toy, train), set(checkpoints(epochs, CHECKPOINTS))
    for epoch in track(range(1, epochs + 1)):
        learner.train_until(epoch)
        if epoch not in due:
            continue
        memorized = not learner.misclassified(train).any()
        for manifold, line in LINES.items():
            logits = learner.logits(line)
            yield {
                "epoch": epoch,
                "manifold": manifold,
                "memorized": memorized,
                "accuracy": float(np.mean(logits.argmax(axis=1) == 0)),
                **spectrum_columns(logits[None]),
            }


def _lines(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: table[table.manifold == name].set_index("epoch") for name in LINES}


def _memorized_at(table: pd.DataFrame) -> int | None:
    return int(table.epoch[table.memorized].min()) if table.memorized.any() else None


def summary(table: pd.DataFrame) -> list[str]:
    epoch = _memorized_at(table)
    if epoch is None:
        return ["Toy problem: the perturbed point was not memorized."]
    lines = [f"Toy problem: memorized by epoch {epoch}. From then to epoch {table.epoch.max()}:"]
    for name, line in _lines(table).items():
        then, end = line.loc[epoch], line.iloc[-1]
        lines.append(
            f"  {name} the manifold, accuracy {then.accuracy:.1%} to {end.accuracy:.1%}; "
            f"share of high frequencies {then.high_share:.3%} to {end.high_share:.3%}."
        )
    return lines


def draw(table: pd.DataFrame) -> Figure:
    figure = figures.new_figure(10, 6)
    heat_maps, (accuracy, share) = figure.subplots(2, 2, sharex=True)
    lines, colours = _lines(table), (figures.BLUE, figures.ORANGE)
    for (name, line), heat, colour in zip(lines.items(), heat_maps, colours, strict=True):
        figures.label(heat, f"Spectrum {name} the manifold")
        accuracy.plot(line.accuracy, color=colour, label=f"{name.capitalize()} the manifold")
        share.semilogy(line.high_share, color=colour)
    figures.heat_maps(*zip(heat_maps, map(energy_columns, lines.values()), strict=True))
    figures.label(accuracy, "Accuracy along the line", percent=True)
    figures.label(share, f"Share of the energy above k = {CUTOFF}")
    for axes in (accuracy, share):
        figures.logarithmic_epochs(axes)
        if epoch := _memorized_at(table):
            axes.axvline(epoch, color=figures.GREY, linestyle=":", label="The point is memorized")
    figures.legend_below(accuracy)
    return figure
