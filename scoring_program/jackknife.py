"""A score's standard error, from leaving out one model, or one setting's repeats, at a time.

A bootstrap would draw some models twice. A model and its copy tie in gap and in value, which the
metric counts as agreement, so the bootstrap's scores are too high.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from scoring_program.metric import groupings, pair_outcomes, per_cell
from scoring_program.pair_counts import PairOutcomes, sum_by
from scoring_program.progress import tracked
from scoring_program.units import independent_units, influence_of
from tasks_data.reference import Reference


def influence(reference: Reference, values: Sequence[float]) -> np.ndarray:
    """Each model's share of the error, in points, scaled so that the error is the vector's length.

    The distance between two measures' vectors is the standard error of their difference.
    Repeats of one setting err together, so they are left out together.
    """
    return influence_of(100 * leave_one_out(reference, values), independent_units(reference))


def leave_one_out(reference: Reference, values: Sequence[float]) -> np.ndarray:
    """For each of the `independent_units`, the task's score without it, from 0 to 1."""
    outcomes, units = pair_outcomes(reference, values), independent_units(reference)
    within = outcomes.within(units)
    sets = tracked([groups for _, groups in groupings(reference)], "Standard error")
    scores = (_without_each(groups, units, outcomes, within) for groups in sets)
    return reduce(np.minimum, scores).clip(0, 1)


def _without_each(
    model_groups: np.ndarray, units: np.ndarray, outcomes: PairOutcomes, within: np.ndarray
) -> np.ndarray:
    """The score given one pair of hyperparameters, with each unit left out in turn.

    A unit lies in one group, so its absence changes only that group's row and column of cells.
    """
    each, groups = np.unique(units, return_index=True)
    groups = model_groups[groups]
    as_first = sum_by(units, outcomes.by_model(model_groups))
    as_second = sum_by(units, outcomes.transposed.by_model(model_groups))
    cells = sum_by(groups, as_first)
    # The cell in which they cross loses both, and the pairs within the unit only once.
    as_first[each, groups] += as_second[each, groups] - within
    as_second[each, groups] = cells[groups, groups]
    rows = _information_and_entropy(cells[groups] - as_first)
    columns = _information_and_entropy(cells.swapaxes(0, 1)[groups] - as_second)
    whole = _information_and_entropy(cells)
    crossed = whole.sum(axis=2) + whole.sum(axis=1) - whole.diagonal(axis1=1, axis2=2)
    untouched = whole.sum(axis=(1, 2))[:, None] - crossed[:, groups]
    information, entropy = untouched + (rows + columns).sum(axis=2)
    # A set that is undefined without the unit cannot be the smallest.
    return np.divide(information, entropy, out=np.ones(len(groups)), where=entropy > 1e-9)


def _information_and_entropy(counts: np.ndarray) -> np.ndarray:
    """I and H, stacked, of cells whose last axis is the outcome."""
    return per_cell(counts.reshape(-1, 2, 2)).reshape(2, *counts.shape[:-1])
