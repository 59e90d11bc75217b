"""Why a measure scores as it does on one task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from scoring_program.comparison import Z_95
from scoring_program.kendall import granulated_agreement, kendall_tau
from scoring_program.metric import conditional_scores
from scoring_program.ties import Ties
from scoring_program.units import independent_units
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
    tau, agreement = kendall_tau(reference.gaps, values), granulated_agreement(reference, values)
    count = int(independent_units(reference).max()) + 1
    chance_spread = math.sqrt((4 * count + 10) / (9 * count * (count - 1)))
    return Diagnostics(
        kendall_tau=tau,
        is_reversed=tau is not None and tau < -Z_95 * chance_spread,
        granulated_tau={name: pairs.tau for name, pairs in agreement.items()},
        pairs=[PairScore(*names, 100 * score) for names, score in scores.items()],
        weakest_pair=list(min(scores, key=scores.__getitem__)),
        negated_score=100 * min(negated.values()),
        ties=Ties.of(values),
    )
