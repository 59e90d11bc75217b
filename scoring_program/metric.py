"""The 2020 metric on one task: conditional mutual information, from 0 to 1.

Over every ordered pair of models (a, b), a = b included, let G be gap[a] > gap[b] and M be
value[a] > value[b]. For each set of two hyperparameters, a pair falls in the cell (a's two values,
b's two values), and the set scores  sum of I(G; M) over cells / sum of H(G) over cells.
The task scores the smallest of these.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from tasks_data.errors import InputError
from tasks_data.reference import Reference


class ScoringError(InputError):
    """The values cannot be given a score."""


def conditional_mutual_information(reference: Reference, values: Sequence[float]) -> float:
    """`values` are in the order of `reference.models`."""
    outcomes = 2 * _greater(reference.gaps) + _greater(values)
    return min(_score(_tables(groups, outcomes), names) for names, groups in _groupings(reference))


def require_defined(reference: Reference) -> None:
    """Raises where no measure could be scored; that depends on the reference alone."""
    conditional_mutual_information(reference, reference.gaps)


def _greater(numbers: Sequence[float]) -> np.ndarray:
    return np.greater.outer(numbers, numbers).astype(np.uint8)


def _groupings(reference: Reference) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """For each set of two hyperparameters, a number for each model's two values."""
    if len(reference.axes) < 2:
        raise ScoringError(
            "The metric is undefined: it conditions on two hyperparameters, "
            f"and there are {len(reference.axes)}."
        )
    for (name, axis), (other_name, other) in combinations(reference.axes.items(), 2):
        both = np.array(axis.levels) * len(other.values) + other.levels
        yield (name, other_name), np.unique(both, return_inverse=True)[1]


def _tables(groups: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The joint distribution of (G, M) in each cell, shaped (cells, 2, 2)."""
    count = groups.max() + 1
    slots = np.add.outer(4 * count * groups, 4 * groups) + outcomes
    tables = np.bincount(slots.ravel(), minlength=4 * count**2).reshape(-1, 2, 2)
    return tables / tables.sum(axis=(1, 2), keepdims=True)


def _score(joint: np.ndarray, names: tuple[str, str]) -> float:
    gap, measure = joint.sum(axis=2, keepdims=True), joint.sum(axis=1, keepdims=True)
    entropy = -_weighted_logs(gap, np.ones_like(gap))
    if entropy <= 0:
        raise ScoringError(
            f"The metric is undefined: once {names[0]} and {names[1]} are known, so is the order "
            "of the gaps. A task needs three hyperparameters that vary, and gaps that differ."
        )
    return min(1.0, max(0.0, _weighted_logs(joint, gap * measure) / entropy))


def _weighted_logs(p: np.ndarray, q: np.ndarray) -> float:
    """The sum of p log(p / q), in which 0 log 0 is 0."""
    seen = p > 0
    return float(np.sum(p[seen] * np.log2(p[seen] / q[seen])))
