"""The 2020 metric on one task: conditional mutual information, from 0 to 1.

Over every ordered pair of models (a, b), a = b included, let G be gap[a] > gap[b] and M be
value[a] > value[b]. For each set of two hyperparameters, a pair falls in the cell (a's two values,
b's two values), and the set scores  sum of I(G; M) over cells / sum of H(G) over cells.
The task scores the smallest of these.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from scoring_program.grid import cells_of
from scoring_program.pair_counts import PairOutcomes
from tasks_data.base.errors import InputError
from tasks_data.reference import Reference

Pair = tuple[str, str]
"""The names of two hyperparameters."""


class ScoringError(InputError):
    """The values cannot be given a score."""


def conditional_mutual_information(reference: Reference, values: Sequence[float]) -> float:
    """The task's score, from 0 to 1, for values in the order of `reference.models`."""
    if reference.problems:
        raise ScoringError(f"The reference data {reference.problems[0]}.")
    return min(conditional_scores(reference, values).values())


def conditional_scores(reference: Reference, values: Sequence[float]) -> dict[Pair, float]:
    """The score of each set of two hyperparameters."""
    outcomes = pair_outcomes(reference, values)
    counts = {names: cell_counts(groups, outcomes) for names, groups in groupings(reference)}
    information, entropy = per_cell(np.concatenate(list(counts.values())))
    starts = np.cumsum([0, *map(len, counts.values())])[:-1]
    information, entropy = np.add.reduceat(information, starts), np.add.reduceat(entropy, starts)
    if entropy.min() <= 0:
        first, second = list(counts)[entropy.argmin()]
        raise ScoringError(
            f"The metric is undefined: once {first} and {second} are known, so is the order "
            "of the gaps. A task needs three hyperparameters that vary, and gaps that differ."
        )
    return dict(zip(counts, (information / entropy).clip(0, 1).tolist(), strict=True))


def require_defined(reference: Reference) -> None:
    """Raises ScoringError if the metric is undefined on this task, whatever the measure."""
    conditional_mutual_information(reference, reference.gaps)


def score_given(reference: Reference, outcomes: PairOutcomes, axes: Sequence[str]) -> float | None:
    """The score of any set of hyperparameters, or None if they decide the order of the gaps."""
    counts = cell_counts(cells_of(reference, axes), outcomes)
    information, entropy = (float(each.sum()) for each in per_cell(counts))
    return min(max(information / entropy, 0.0), 1.0) if entropy > 0 else None


def pair_outcomes(reference: Reference, values: Sequence[float]) -> PairOutcomes:
    return PairOutcomes(reference.gaps, values)


def groupings(reference: Reference) -> Iterator[tuple[Pair, np.ndarray]]:
    """For each pair of hyperparameters, each model's group: models with the same two values."""
    if len(reference.axes) < 2:
        raise ScoringError(
            "The metric is undefined: it conditions on two hyperparameters, "
            f"and there are {len(reference.axes)}."
        )
    for names in combinations(reference.axes, 2):
        yield names, cells_of(reference, names)


def cell_counts(groups: np.ndarray, outcomes: PairOutcomes) -> np.ndarray:
    """How many pairs have each (G, M) in each cell, shaped (cells, 2, 2)."""
    return outcomes.by_cell(groups).reshape(-1, 2, 2)


def per_cell(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """I(G; M) and H(G) of each cell.

    The marginals are summed as integers, so that a probability of 1 is exact.
    """
    pairs = counts.sum(axis=(1, 2), keepdims=True)
    gap, measure = (counts.sum(axis=other, keepdims=True) / pairs for other in (2, 1))
    return _weighted_logs(counts / pairs, gap * measure), -_weighted_logs(gap, 1)


def _weighted_logs(p: np.ndarray, q: np.ndarray | int) -> np.ndarray:
    """Each cell's sum of p log(p / q), in which 0 log 0 is 0."""
    ratios = np.divide(p, q, out=np.ones_like(p), where=p > 0)
    return np.sum(p * np.log2(ratios), axis=(1, 2))
