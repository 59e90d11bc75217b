"""Epoch-wise double descent, and the spectrum of the logits along the way.

The claim: test error falls, rises while wrong labels are memorized, and falls again as the share of
high frequencies does (Zhang, Xiong and Wu, 2021).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from starting_kit.blocks.fourier import logits_along_lines
from starting_kit.blocks.layers import past_embedding
from starting_kit.blocks.samples import sample
from starting_kit.studies import figures
from starting_kit.studies.curves import checkpoints, largest_rise, standard_error
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Row, Track
from starting_kit.studies.spectra import CUTOFF, POINTS, energy_columns, spectrum_columns

H = 0.5


def measure(experiment: Experiment, track: Track, *, looks: int, lines: int) -> Iterator[Row]:
    """Trains one model, and yields its errors and spectrum at up to `looks` epochs.

    The spectrum is always taken along the same `lines` through training examples.
    """
    from starting_kit.studies.tensorflow.learner import Learner

    train, test, shuffled = experiment.train, experiment.test, experiment.mislabelled
    learner = Learner(experiment, train)
    due = checkpoints(experiment.epochs, looks)
    for epoch in track(range(1, experiment.epochs + 1)):
        learner.train_until(epoch)
        if epoch not in due:
            continue
        misclassified, rng = learner.misclassified(train), np.random.default_rng(experiment.seed)
        model, dataset = past_embedding(learner.model, learner.dataset)
        curves = logits_along_lines(model, sample(dataset, lines, rng).inputs, POINTS, H, rng)
        yield {
            "epoch": epoch,
            "clean_error": _mean(misclassified[~shuffled]),
            "shuffled_error": _mean(misclassified[shuffled]),
            "test_error": _mean(learner.misclassified(test)),
            "test_samples": len(test.labels),
            **spectrum_columns(curves),
        }


def _mean(misclassified: np.ndarray) -> float:
    return float(misclassified.mean()) if len(misclassified) else np.nan


def summary(table: pd.DataFrame) -> list[str]:
    table = table.set_index("epoch")
    rise = largest_rise(table.test_error)
    epochs = dict(zip(("Before its largest rise", "At the peak"), rise or (), strict=False))
    lines = [] if rise else ["Test error never rises."]
    for moment, epoch in (epochs | {"At the end": table.index[-1]}).items():
        row = table.loc[epoch]
        noise = standard_error(row.test_error, row.test_samples)
        shuffled = f", shuffled {row.shuffled_error:.0%}" if pd.notna(row.shuffled_error) else ""
        lines.append(
            f"{moment}, epoch {epoch}: test error {row.test_error:.1%} ± {noise:.1%}{shuffled}; "
            f"share of high frequencies {row.high_share:.3%}."
        )
    return lines


def draw(table: pd.DataFrame) -> Figure:
    table = table.set_index("epoch")
    figure = figures.new_figure(10, 7.5)
    (errors, heat), (test, changes), (share, detrended) = figure.subplots(3, 2, sharex=True)
    errors.plot(table.shuffled_error, color=figures.ORANGE, label="Shuffled labels")
    errors.plot(table.clean_error, color=figures.BLUE, label="Clean labels")
    errors.plot(table.test_error, color=figures.BLACK, label="Test")
    errors.legend(frameon=False)
    figures.label(errors, "Error", percent=True)

    noise = table.test_error.combine(table.test_samples, standard_error)
    low, high = table.test_error - noise, table.test_error + noise
    test.fill_between(table.index, low, high, color=figures.GREY, alpha=0.2, linewidth=0)
    test.plot(table.test_error, ".-", color=figures.BLACK)
    figures.magnify_lows(test, table.test_error)
    figures.label(test, "Test error, magnified, with one standard error", percent=True)

    figures.heat_maps((heat, energy_columns(table)))
    figures.label(heat, "Spectrum of the logits")
    figures.heat_map_of_changes(changes, energy_columns(table))
    figures.label(changes, "The same, less each frequency's mean")

    share.plot(table.high_share, ".-", color=figures.GREEN)
    figures.label(share, f"Share of the energy above k = {CUTOFF}", percent=True)
    detrended.plot(table.high_share_detrended, ".-", color=figures.GREEN)
    figures.label(detrended, "That share, without each line's trend", percent=True)
    for axes in (share, detrended):
        figures.logarithmic_epochs(axes)
    return figure
