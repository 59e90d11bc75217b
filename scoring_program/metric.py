"""The 2020 metric on one task: conditional mutual information, from 0 to 1.

Over every ordered pair of models (a, b), a = b included, let G be gap[a] > gap[b] and M be
value[a] > value[b]. For each set of two hyperparameters, a pair falls in the cell (a's two values,
b's two values), and the set scores  sum of I(G; M) over cells / sum of H(G) over cells.
The task scores the smallest of these.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from scoring_program.grid import cells_of
from scoring_program.pair_counts import PairOutcomes
from tasks_data.base.errors import InputError
from tasks_data.reference import MAX_AXES, Reference

Pair = tuple[str, str]
"""The names of two hyperparameters."""

MAX_COUNTS = 10_000_000
"""The most models times groups, for the groups of any two hyperparameters."""

_CELLS_AT_ONCE = 1 << 13


class ScoringError(InputError):
    """The values cannot be given a score."""


def conditional_mutual_information(reference: Reference, values: Sequence[float]) -> float:
    """The task's score, from 0 to 1, for values in the order of `reference.models`."""
    _require_no_problems(reference)
    return min(conditional_scores(reference, values).values())


def conditional_scores(reference: Reference, values: Sequence[float]) -> dict[Pair, float]:
    """The score of each set of two hyperparameters."""
    sets, outcomes, scores = dict(groupings(reference)), pair_outcomes(reference, values), []
    for counts in _batches(cell_counts(groups, outcomes) for groups in sets.values()):
        starts = np.cumsum([0, *map(len, counts)])[:-1]
        information, entropy = np.add.reduceat(per_cell(np.concatenate(counts)), starts, axis=1)
        scores += (information / entropy).clip(0, 1).tolist()
    return dict(zip(sets, scores, strict=True))


def _batches(tables: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Small tables together, which saves time, and large ones apart, which saves memory."""
    batch, cells = [], 0
    for table in tables:
        batch.append(table)
        if (cells := cells + len(table)) >= _CELLS_AT_ONCE:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


def require_defined(reference: Reference) -> None:
    """Raises ScoringError if the metric is undefined on this task, or the task is too large."""
    _require_no_problems(reference)
    groupings(reference)


def _require_no_problems(reference: Reference) -> None:
    if reference.problems:
        raise ScoringError(f"The reference data {reference.problems[0]}.")


def is_too_large(groups: np.ndarray) -> bool:
    """Whether a score given these groups would take too much memory."""
    return bool(len(groups) * (groups.max() + 1) > MAX_COUNTS)


def score_given(reference: Reference, outcomes: PairOutcomes, axes: Sequence[str]) -> float | None:
    """The score of any set of hyperparameters, or None if they decide the order of the gaps."""
    counts = cell_counts(cells_of(reference, axes), outcomes)
    information, entropy = (float(each.sum()) for each in per_cell(counts))
    return min(max(information / entropy, 0.0), 1.0) if entropy > 0 else None


def pair_outcomes(reference: Reference, values: Sequence[float]) -> PairOutcomes:
    return PairOutcomes(reference.gaps, values)


def groupings(reference: Reference) -> Iterator[tuple[Pair, np.ndarray]]:
    """For each pair of hyperparameters, each model's group: models with the same two values.

    Raises ScoringError at once if the metric is undefined given a pair, or the task is too large.
    """
    if len(reference.axes) < 2:
        raise ScoringError(
            "The metric is undefined: it conditions on two hyperparameters, "
            f"and there are {len(reference.axes)}."
        )
    if len(reference.axes) > MAX_AXES:
        raise ScoringError(
            f"The task has {len(reference.axes):,} hyperparameters; the limit is {MAX_AXES}."
        )
    gaps, sets = np.array(reference.gaps), []
    for first, second in combinations(reference.axes, 2):
        groups = cells_of(reference, (first, second))
        if _decides(groups, gaps):
            raise ScoringError(
                f"The metric is undefined: once {first} and {second} are known, so is the order "
                "of the gaps. A task needs three hyperparameters that vary, and gaps that differ."
            )
        if is_too_large(groups):
            raise ScoringError(
                f"Its {len(groups):,} models form {groups.max() + 1:,} groups by {first} and "
                f"{second}, and models times groups may be at most {MAX_COUNTS:,}."
            )
        sets.append(((first, second), groups))
    return iter(sets)


def _decides(groups: np.ndarray, gaps: np.ndarray) -> bool:
    """Whether H(G) is 0 in every cell. That is so just if the gaps within each group are equal."""
    any_gap = np.empty_like(gaps)
    any_gap[groups] = gaps
    return bool((any_gap[groups] == gaps).all())


def cell_counts(groups: np.ndarray, outcomes: PairOutcomes) -> np.ndarray:
    """How many pairs have each (G, M) in each cell, shaped (cells, 2, 2)."""
    return outcomes.by_cell(groups).reshape(-1, 2, 2)


def per_cell(counts: np.ndarray) -> np.ndarray:
    """I(G; M) and H(G) of each cell, as two rows. An empty cell has neither.

    The marginals are summed as integers, so that a probability of 1 is exact.
    """
    found = np.empty((2, len(counts)))
    for start in range(0, len(counts), _CELLS_AT_ONCE):
        cells = slice(start, start + _CELLS_AT_ONCE)
        table = counts[cells].transpose(1, 2, 0).copy()  # NumPy is slow along a short last axis.
        pairs = np.maximum(table.sum(axis=(0, 1)), 1)
        gap, measure = (table.sum(axis=other, keepdims=True) / pairs for other in (1, 0))
        found[:, cells] = _weighted_logs(table / pairs, gap * measure), -_weighted_logs(gap, 1)
    return found


def _weighted_logs(p: np.ndarray, q: np.ndarray | int) -> np.ndarray:
    """Each cell's sum of p log(p / q), in which 0 log 0 is 0."""
    ratios = np.divide(p, q, out=np.ones_like(p), where=p > 0)
    return np.sum(p * np.log2(ratios), axis=(0, 1))
