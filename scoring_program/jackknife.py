"""A score's standard error, from leaving out one model at a time.

A bootstrap would draw some models twice. A model and its copy tie in gap and in value, which the
metric counts as agreement, so the bootstrap's scores are too high.
"""

from collections.abc import Sequence

import numpy as np

from scoring_program.metric import cell_counts, groupings, pair_outcomes, per_cell
from tasks_data.reference import Reference


def influence(reference: Reference, values: Sequence[float]) -> np.ndarray:
    """Each model's share of the error, in points, scaled so that the error is the vector's length.

    The distance between two measures' vectors is the standard error of their difference.
    """
    scores = 100 * leave_one_out(reference, values)
    return np.sqrt(1 - 1 / len(scores)) * (scores.mean() - scores)


def leave_one_out(reference: Reference, values: Sequence[float]) -> np.ndarray:
    """For each model, the task's score without it, from 0 to 1."""
    outcomes = pair_outcomes(reference, values)
    scores = [_without_each(groups, outcomes) for _, groups in groupings(reference)]
    return np.min(scores, axis=0).clip(0, 1)


def _without_each(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The score given one pair of hyperparameters, with each model left out in turn.

    A model's absence changes only its group's row and column of cells.
    """
    size, models = groups.max() + 1, np.arange(len(groups))
    cells = cell_counts(groups, outcomes).reshape(size, size, 4)
    as_first, as_second = _by_model(groups, outcomes), _by_model(groups, outcomes.T)
    rows, columns = cells[groups] - as_first, cells.swapaxes(0, 1)[groups] - as_second
    # The cell in which they cross loses both, and the model's pair with itself only once.
    rows[models, groups] -= as_second[models, groups]
    rows[models, groups, 0] += 1
    columns[models, groups] = 0
    whole = _information_and_entropy(cells)
    crossed = whole.sum(axis=2) + whole.sum(axis=1) - whole.diagonal(axis1=1, axis2=2)
    untouched = whole.sum(axis=(1, 2))[:, None] - crossed[:, groups]
    information, entropy = untouched + (
        _information_and_entropy(rows) + _information_and_entropy(columns)
    ).sum(axis=2)
    # A set that is undefined without the model cannot be the smallest.
    return np.divide(information, entropy, out=np.ones(len(groups)), where=entropy > 1e-9)


def _by_model(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """How often each model has each outcome against each group, shaped (models, groups, 4)."""
    size, count = groups.max() + 1, len(groups)
    slots = np.add.outer(4 * size * np.arange(count), 4 * groups)
    slots += outcomes
    return np.bincount(slots.ravel(), minlength=4 * size * count).reshape(count, size, 4)


def _information_and_entropy(counts: np.ndarray) -> np.ndarray:
    """I and H, stacked, of cells whose last axis is the outcome. An empty cell has neither."""
    filled = counts.reshape(-1, 4).copy()
    filled[:, 0] += ~filled.any(axis=1)
    return np.reshape(per_cell(filled.reshape(-1, 2, 2)), (2, *counts.shape[:-1]))
