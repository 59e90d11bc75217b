"""Which of several scores differ by more than noise.

Measures are scored on the same models, so much of their error is shared and cancels in a
difference. Each comparison is therefore paired, model by model.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Z_95 = 1.959964
"""A 95% interval reaches this many standard errors to each side."""

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """An average score, and by task the models' `jackknife.influence` on the task's score.

    Two estimates are paired on the tasks whose keys they share, and independent on the rest.
    """

    score: float
    influence: Mapping[Any, np.ndarray]

    @property
    def standard_error(self) -> float:
        return math.hypot(*map(np.linalg.norm, self.influence.values())) / len(self.influence)


@dataclass(frozen=True)
class RankRange:
    """The ranks that a score could have, given its error.

    `best` counts only the scores that are significantly higher as ahead of it, and `worst` all that
    are not significantly lower.
    """

    best: int
    worst: int
    ties_leader: bool


@dataclass(frozen=True)
class RankSummary:
    """A range of ranks, and the distance to the best score with that difference's error."""

    best_rank: int
    worst_rank: int
    ties_leader: bool
    behind_leader: float
    behind_leader_error: float


def summarize_ranks(estimates: Mapping[str, Estimate]) -> dict[str, RankSummary]:
    """For each name, its range of ranks and its distance to the best score."""
    if not estimates:
        return {}
    in_order = list(estimates.values())
    scores = [estimate.score for estimate in in_order]
    errors = difference_errors(in_order)[np.argmax(scores)].tolist()
    return {
        name: RankSummary(ranks.best, ranks.worst, ranks.ties_leader, max(scores) - score, error)
        for name, score, ranks, error in zip(
            estimates, scores, rank_ranges(in_order), errors, strict=True
        )
    }


def rank_ranges(estimates: Sequence[Estimate]) -> list[RankRange]:
    """Each estimate's range of ranks, in the order given. Pairs are compared at the 95% level."""
    if not estimates:
        return []
    scores = np.array([estimate.score for estimate in estimates])
    is_ahead = _is_ahead(estimates)
    best, worst = 1 + is_ahead.sum(axis=0), len(scores) - is_ahead.sum(axis=1)
    ties_leader = ~is_ahead[scores.argmax()]
    return list(map(RankRange, best.tolist(), worst.tolist(), ties_leader.tolist()))


def indistinguishable(estimates: Mapping[str, Estimate]) -> dict[str, list[str]]:
    """For each name, the others from which it does not differ at the 95% level."""
    is_ahead = _is_ahead(list(estimates.values()))
    return {
        name: [
            other
            for other, apart in zip(estimates, row, strict=True)
            if not apart and other != name
        ]
        for name, row in zip(estimates, is_ahead | is_ahead.T, strict=True)
    }


def _is_ahead(estimates: Sequence[Estimate]) -> np.ndarray:
    scores = np.array([estimate.score for estimate in estimates])
    return scores[:, None] - scores > Z_95 * difference_errors(estimates) + _ROUNDING


def difference_errors(estimates: Sequence[Estimate]) -> np.ndarray:
    """The matrix of the standard errors of the differences between estimates."""
    widths: dict[Hashable, int] = {
        task: len(vector) for each in estimates for task, vector in each.influence.items()
    }
    products = np.zeros((len(estimates), len(estimates)))
    for task, width in widths.items():
        absent = np.zeros(width)
        rows = np.array(
            [e.influence.get(task, absent) / len(e.influence) for e in estimates], float
        )
        products += rows @ rows.T
    squares = products.diagonal()
    return np.sqrt((squares[:, None] + squares - 2 * products).clip(0))


def is_ladder_step(step: Estimate | None, new: Estimate) -> bool:
    """The parameter-free Ladder of Blum and Hardt (2015): is `new` the next step?

    It must beat the last step by more than one standard error of their difference.
    """
    if step is None:
        return True
    return bool(new.score - step.score > difference_errors([step, new])[0, 1] + _ROUNDING)
