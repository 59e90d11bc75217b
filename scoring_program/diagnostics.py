"""Why a measure scores as it does on one task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from scoring_program.comparison import Z_95
from scoring_program.metric import conditional_scores
from scoring_program.ties import Ties
from tasks_data.reference import Reference


@dataclass(frozen=True)
class PairScore:
    """The score, from 0 to 100, once these two hyperparameters are known."""

    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Diagnostics:
    """Rank correlations, conditional scores and ties of one measure on one task.

    `kendall_tau` is None for a constant measure, and `is_reversed` says that it is significantly
    below 0. A `granulated_tau` is None where no two models differ in that hyperparameter alone.
    `weakest_pair` has the lowest score, which is the task's. `negated_score` is what the negated
    values would score, from 0 to 100.
    """

    kendall_tau: float | None
    is_reversed: bool
    granulated_tau: dict[str, float | None]
    pairs: list[PairScore]
    weakest_pair: list[str]
    negated_score: float
    ties: Ties

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        pairs = [PairScore(**pair) for pair in fields["pairs"]]
        parts: dict[str, Any] = {"pairs": pairs, "ties": Ties(**fields["ties"])}
        return cls(**fields | parts)


def is_better_negated(score: float, negated_score: float) -> bool:
    """Whether negating the measure raises its score, to the two decimals that are shown."""
    return round(negated_score, 2) > round(score, 2)


def diagnose(reference: Reference, values: Sequence[float]) -> Diagnostics:
    """Computes the diagnostics of values that are in the order of `reference.models`."""
    scores = conditional_scores(reference, values)
    negated = conditional_scores(reference, [-value for value in values])
    gap_signs, value_signs = _signs(reference.gaps), _signs(values)
    agreement = gap_signs * value_signs
    untied = math.sqrt(int(np.count_nonzero(gap_signs)) * int(np.count_nonzero(value_signs)))
    tau = int(agreement.sum()) / untied if untied else None
    count = len(values)
    chance_spread = math.sqrt((4 * count + 10) / (9 * count * (count - 1)))
    return Diagnostics(
        kendall_tau=tau,
        is_reversed=tau is not None and tau < -Z_95 * chance_spread,
        granulated_tau=_granulated(reference, agreement),
        pairs=[PairScore(*names, 100 * score) for names, score in scores.items()],
        weakest_pair=list(min(scores, key=scores.__getitem__)),
        negated_score=100 * min(negated.values()),
        ties=Ties.of(values),
    )


def _granulated(reference: Reference, agreement: np.ndarray) -> dict[str, float | None]:
    """The mean agreement of the pairs that differ in one hyperparameter alone. A tie counts 0."""
    differs = {n: np.not_equal.outer(a.levels, a.levels) for n, a in reference.axes.items()}
    in_one = np.sum(list(differs.values()), axis=0) == 1
    chosen = {name: agreement[in_one & differ] for name, differ in differs.items()}
    return {name: float(pairs.mean()) if pairs.size else None for name, pairs in chosen.items()}


def _signs(numbers: Sequence[float]) -> np.ndarray:
    """The sign of each pairwise difference, found by comparison since subtraction can overflow."""
    greater = np.greater.outer(numbers, numbers).astype(np.int8)
    return greater - greater.T
