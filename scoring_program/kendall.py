"""Kendall's τ between a measure and the gaps: overall, with an interval, and granulated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoring_program.comparison import Estimate
from scoring_program.grid import cells_of
from scoring_program.pair_counts import PairOutcomes, dense_ranks
from scoring_program.student_t import critical_t
from scoring_program.units import influence_of
from tasks_data.reference import Reference


class Agreement(NamedTuple):
    """Some pairs of models: how many there are, and the concordant less the discordant ones."""

    pairs: int
    balance: int

    @property
    def tau(self) -> float | None:
        return self.balance / self.pairs if self.pairs else None


@dataclass(frozen=True)
class Tau:
    """Kendall's τ-b, or its mean over tasks, with the number of independent units behind it."""

    estimate: Estimate
    units: int

    @property
    def value(self) -> float:
        return self.estimate.score

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval: Wilson's for the share (1 + τ) / 2, with the jackknife's variance.

        Unlike τ ± two errors, it stays within ±1, and has a width where the order is perfect.
        """
        share, variance = (1 + self.value) / 2, self.estimate.standard_error**2 / 4
        spread = share * (1 - share)
        inverse_size = variance / spread if min(variance, spread) > 1e-18 else 1 / self.units
        pull = critical_t(self.units - 1) ** 2 * inverse_size
        reach = math.sqrt(pull**2 + 4 * pull * spread)
        return max((self.value - reach) / (1 + pull), -1), min((self.value + reach) / (1 + pull), 1)


def kendall_tau(gaps: Sequence[float], values: Sequence[float]) -> float | None:
    """τ-b, or None if the gaps or the values are constant."""
    balance, in_gap, in_value = _by_part(gaps, values, np.zeros(len(gaps), int))[:, 0].tolist()
    return balance / math.sqrt(in_gap * in_value) if in_gap * in_value else None


def tau_influence(gaps: Sequence[float], values: Sequence[float], units: np.ndarray) -> np.ndarray:
    """Each model's share of τ's jackknife error, as in `jackknife.influence`."""
    one_group = np.zeros(len(units), int)
    same, opposite = PairOutcomes(gaps, values), PairOutcomes(gaps, -dense_ranks(values))
    by_model = sum(
        _tallies(first.by_model(one_group)[:, 0], second.by_model(one_group)[:, 0])
        for first, second in ((same, opposite), (same.transposed, opposite.transposed))
    )
    by_unit = np.array([np.bincount(units, tally) for tally in np.asarray(by_model)])
    rest = by_unit.sum(axis=1, keepdims=True) / 2 - by_unit + _by_part(gaps, values, units)
    untied = np.sqrt(rest[1] * rest[2])
    left_out = np.divide(rest[0], untied, out=np.zeros(len(untied)), where=untied > 0)
    return influence_of(left_out, units)


def granulated_agreement(reference: Reference, values: Sequence[float]) -> dict[str, Agreement]:
    """For each hyperparameter, the pairs of models that differ in it alone."""

    def within(axes: Sequence[str]) -> np.ndarray:
        parts = cells_of(reference, axes)
        sizes = np.bincount(parts)
        balance = _by_part(reference.gaps, values, parts)[0].sum()
        return np.array([(sizes * (sizes - 1)).sum() // 2, balance])

    alike = within(list(reference.axes))
    return {
        name: Agreement(*(within([a for a in reference.axes if a != name]) - alike).tolist())
        for name in reference.axes
    }


def _by_part(gaps: Sequence[float], values: Sequence[float], parts: np.ndarray) -> np.ndarray:
    """The `_tallies` of the pairs within each part."""
    both_ways = (PairOutcomes(gaps, sign * dense_ranks(values)).within(parts) for sign in (1, -1))
    return _tallies(*both_ways)


def _tallies(same: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """From the outcomes of the values and of their negatives, three rows of counts.

    They are concordant less discordant pairs, pairs untied in gap, and pairs untied in value.
    """
    return np.array([same[:, 3] - opposite[:, 3], same[:, 2:].sum(1), same[:, 1::2].sum(1)])
