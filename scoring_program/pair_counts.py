"""Counts how the pairs of models are ordered, by group, without listing the pairs.

For n models in k groups it takes time n k log n and memory n k.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

Numbers = Sequence[float] | np.ndarray

_FEW_MODELS = 128  # Up to here it is quicker to compare every pair.


def dense_ranks(numbers: Numbers) -> np.ndarray:
    """Integers from 0 in the order of the numbers, equal where they are equal."""
    return np.unique(numbers, return_inverse=True)[1]


def sum_by(parts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Adds up the rows of each part. The parts are numbered from 0, with no number left out."""
    sizes = np.bincount(parts)
    return np.add.reduceat(rows[np.argsort(parts)], np.cumsum(sizes) - sizes)


class PairOutcomes:
    """The outcomes of all ordered pairs of models (a, b), a = b included.

    An outcome is 2 (a's gap is greater) + (a's value is greater). `groups` number each model's
    group from 0, with no number left out.
    """

    def __init__(self, gaps: Numbers, values: Numbers) -> None:
        self.gaps, self.values = dense_ranks(gaps), dense_ranks(values)

    @cached_property
    def transposed(self) -> "PairOutcomes":
        """The same with a and b exchanged."""
        return PairOutcomes(-self.gaps, -self.values)

    def by_model(self, groups: np.ndarray) -> np.ndarray:
        """How often each a has each outcome with the b of each group: (models, groups, 4)."""
        counts = (each.astype(np.int64) for each in self._counts(groups, slice(None)))
        return _outcome_table(np.bincount(groups), *counts)

    def by_cell(self, groups: np.ndarray) -> np.ndarray:
        """The same, summed over the a of each group: (groups, groups, 4)."""
        sizes, order = np.bincount(groups), np.argsort(groups)
        sums = (
            np.add.reduceat(each, np.cumsum(sizes) - sizes, dtype=np.int64)
            for each in self._counts(groups, order)
        )
        return _outcome_table(np.outer(sizes, sizes), *sums)

    def within(self, parts: np.ndarray) -> np.ndarray:
        """How often each outcome occurs among the models of each part: (parts, 4)."""
        sizes, shift = np.bincount(parts), len(parts) * parts
        # Shifted, a model is greater in both than every model of an earlier part.
        shifted = PairOutcomes(self.gaps + shift, self.values + shift)
        earlier = (np.cumsum(sizes) - sizes)[parts]
        counts = shifted._counts(np.zeros_like(parts), slice(None))
        sums = (np.bincount(parts, each[:, 0] - earlier).astype(np.int64) for each in counts)
        return _outcome_table(sizes**2, *sums)

    def _counts(self, groups: np.ndarray, models: np.ndarray | slice) -> Iterator[np.ndarray]:
        """For these models, how many of each group are smaller in gap, in value, and in both."""
        sizes = np.bincount(groups)
        if len(groups) <= _FEW_MODELS:
            return iter((self._comparisons[:, models] @ np.eye(len(sizes))[groups]).astype(int))
        # Several groups' counters share a 64-bit word, so that one addition serves them all.
        counter = np.min_scalar_type(sizes.max())
        padding = -len(sizes) % (8 // counter.itemsize)
        members = np.zeros((len(groups), len(sizes) + padding), counter)
        members[np.arange(len(groups)), groups] = 1
        words = members.view(np.uint64)
        counts = [_running_totals(words, by).take(below[models], 0) for by, below in self._sorted]
        counts.append(self._count_both(words, models))
        return (each.view(counter)[:, : len(sizes)] for each in counts)

    def _count_both(self, words: np.ndarray, models: np.ndarray | slice) -> np.ndarray:
        places, levels = self._merges
        counts = np.zeros((1 << len(levels), words.shape[1]), np.uint64)
        for lower, ends in levels:
            blocks, half = ends.shape
            totals = _running_totals(words, lower)
            upper = counts[: 2 * ends.size].reshape(blocks, 2, half, -1)[:, 1]
            below = totals.take(ends, 0)
            below -= totals[: ends.size : half, None]
            upper += below
        return counts.take(places[models], 0)

    @cached_property
    def _comparisons(self) -> np.ndarray:
        gap, value = (np.greater.outer(ranks, ranks) for ranks in (self.gaps, self.values))
        return np.array([gap, value, gap & value], float)

    @cached_property
    def _sorted(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For gaps and values: the models in that order, and how many are below each model."""
        found = []
        for ranks in (self.gaps, self.values):
            tied = np.bincount(ranks)
            found.append((np.argsort(ranks), (np.cumsum(tied) - tied)[ranks]))
        return found

    @cached_property
    def _merges(self) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        """Each model's place in the order of the gaps, and the levels of a merge sort by value.

        In that order, every pair lies in the two halves of one block of 2, 4, 8, ... places.
        A level has the lower halves' models by block and value, and for each place of an upper
        half, how many of those precede it.
        """
        count = len(self.gaps)
        # Ties are put in an order in which neither model is below the other in both.
        order = np.argsort(self.gaps * count - self.values)
        by_value = np.argsort(self.values[order] * count - np.arange(count))
        by_value = by_value.astype(np.min_scalar_type(count))
        levels = []
        for bit in range((count - 1).bit_length()):
            half = 1 << bit
            places = by_value[np.argsort(by_value >> bit >> 1, kind="stable")]
            is_lower = (places & half) == 0
            ends = np.zeros(2 * count, np.intp)
            ends[places] = np.cumsum(is_lower)
            blocks = (count + half - 1) // (2 * half)
            ends = ends[: blocks * 2 * half].reshape(blocks, 2, half)[:, 1]
            levels.append((order[places[is_lower]], ends.copy()))
        return np.argsort(order), levels


def _running_totals(words: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Row i is the sum of the first i rows that `order` names."""
    totals = np.zeros((len(order) + 1, words.shape[1]), np.uint64)
    np.cumsum(words.take(order, 0), axis=0, out=totals[1:])
    return totals


def _outcome_table(pairs: np.ndarray, *counts: np.ndarray) -> np.ndarray:
    gap, value, both = counts
    return np.stack([pairs - gap - value + both, value - both, gap - both, both], axis=-1)
