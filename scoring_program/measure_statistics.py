"""Every statistic of one measure, for `pgdl analyze`, `score`, `run` and `compare` alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from scoring_program.analysis import Analysis, TaskAnalysis, analyse_submission
from scoring_program.comparison import Estimate
from scoring_program.grid import cells_of
from scoring_program.kendall import Agreement, Tau, granulated_agreement, kendall_tau, tau_influence
from scoring_program.metric import is_too_large, pair_outcomes, score_given
from scoring_program.progress import tracked
from scoring_program.sign_error import SignError, environment_errors, has_enough_repeats
from scoring_program.ties import Ties
from scoring_program.units import independent_units
from tasks_data.reference import Reference

_UNSCORED = dict.fromkeys(
    ("score", "standard_error", "chance_95", "within_chance", "negated_score")
)


@dataclass(frozen=True)
class RankStatistics:
    """The statistics that need no official score, on one task or averaged over several.

    `tau` is None if the values or the gaps are constant. `scores_given` has the score, from 0 to
    100, given each set of up to two hyperparameters. `environments` has the sign errors of those
    that count. `wrong_order_share` is over all pairs of models that differ in one hyperparameter.
    """

    tau: Tau | None
    granulated_tau: dict[str, float | None]
    psi: float | None
    scores_given: dict[tuple[str, ...], float | None]
    environments: dict[str, np.ndarray]
    wrong_order_share: float | None

    @property
    def sign_error(self) -> SignError:
        return SignError.of(list(self.environments.values()))

    def sign_error_of(self, axis: str) -> SignError:
        return SignError.of([self.environments.get(axis, np.zeros(0))])

    def to_json(self) -> dict[str, Any]:
        by_axis = {axis: asdict(self.sign_error_of(axis)) for axis in self.granulated_tau}
        return {
            "kendall_tau": self.tau and self.tau.value,
            "kendall_tau_interval": self.tau and list(self.tau.interval),
            "granulated_tau": self.granulated_tau,
            "psi": self.psi,
            "scores_given": [
                {"given": list(axes), "score": score} for axes, score in self.scores_given.items()
            ],
            "sign_error": asdict(self.sign_error),
            "sign_error_by_axis": by_axis,
            "wrong_order_share": self.wrong_order_share,
        }


@dataclass(frozen=True)
class TaskStatistics:
    """A measure on one task. `official` is None where the task has no official score."""

    official: TaskAnalysis | None
    ranks: RankStatistics
    ties: Ties

    def to_json(self) -> dict[str, Any]:
        official = self.official.to_json() if self.official else _UNSCORED
        return official | self.ranks.to_json() | {"ties": asdict(self.ties)}


@dataclass(frozen=True)
class MeasureStatistics:
    """A measure on all tasks. `official` is None unless every task has an official score."""

    official: Analysis | None
    ranks: RankStatistics
    tasks: dict[str, TaskStatistics]

    def to_json(self) -> dict[str, Any]:
        """The averages over the tasks, without the tasks' own statistics."""
        return (self.official.to_json() if self.official else _UNSCORED) | self.ranks.to_json()


def measure_statistics(
    references: Mapping[str, Reference],
    predictions: Mapping[str, Mapping[str, float]],
    test_sizes: Mapping[str, int] | None = None,
    unscored: Iterable[str] = (),
) -> MeasureStatistics:
    """The statistics of finite values, given by task and model. Every model needs one.

    A task has a sign error only if `test_sizes` has its number of test examples. The official
    score must be defined on every task but the `unscored` ones.
    """
    test_sizes, unscored = test_sizes or {}, set(unscored)
    scored = {name: task for name, task in references.items() if name not in unscored}
    analysis = analyse_submission(scored, {n: predictions[n] for n in scored}) if scored else None
    tasks = {}
    for name, reference in references.items():
        values = [predictions[name][model] for model in reference.models]
        tasks[name] = TaskStatistics(
            official=analysis.tasks.get(name) if analysis else None,
            ranks=_on_task(name, reference, values, test_sizes.get(name), name in scored),
            ties=Ties.of(values),
        )
    average = _average([task.ranks for task in tasks.values()])
    return MeasureStatistics(analysis if len(scored) == len(tasks) else None, average, tasks)


def _on_task(
    name: str, reference: Reference, values: Sequence[float], test_size: int | None, is_scored: bool
) -> RankStatistics:
    tau = None
    if (value := kendall_tau(reference.gaps, values)) is not None:
        units = independent_units(reference)
        influence = tau_influence(reference.gaps, values, units)
        tau = Tau(Estimate(value, {name: influence}), int(units.max()) + 1)
    agreement = granulated_agreement(reference, values)
    pooled = Agreement(*(sum(pairs[field] for pairs in agreement.values()) for field in (0, 1))).tau
    outcomes, scores = pair_outcomes(reference, values), {}
    sets = [axes for size in range(3) for axes in combinations(reference.axes, size)]
    for axes in tracked(sets, "Scores given each set"):
        is_usable = is_scored or _is_usable(cells_of(reference, axes))
        score = score_given(reference, outcomes, axes) if is_usable else None
        scores[axes] = score and 100 * score
    environments = {}
    if test_size and has_enough_repeats(reference):
        environments = environment_errors(reference, values, test_size)
    return RankStatistics(
        tau=tau,
        granulated_tau={axis: pairs.tau for axis, pairs in agreement.items()},
        psi=_mean(pairs.tau for pairs in agreement.values()),
        scores_given=scores,
        environments=environments,
        wrong_order_share=None if pooled is None else (1 - pooled) / 2,
    )


def _is_usable(groups: np.ndarray) -> bool:
    """Whether to give a score given these groups: at most half of the models may be alone."""
    alone = np.count_nonzero(np.bincount(groups) == 1)
    return bool(2 * alone <= len(groups)) and not is_too_large(groups)


def _average(tasks: Sequence[RankStatistics]) -> RankStatistics:
    """Means over the tasks that have each figure, but τ needs all. Environments are pooled."""
    tau, taus = None, [task.tau for task in tasks if task.tau]
    if len(taus) == len(tasks):
        influences = {name: v for each in taus for name, v in each.estimate.influence.items()}
        mean = Estimate(fmean(each.value for each in taus), influences)
        tau = Tau(mean, sum(each.units - 1 for each in taus) + 1)
    axes = dict.fromkeys(axis for task in tasks for axis in task.granulated_tau)
    sets = sorted(dict.fromkeys(given for task in tasks for given in task.scores_given), key=len)
    return RankStatistics(
        tau=tau,
        granulated_tau={a: _mean(task.granulated_tau.get(a) for task in tasks) for a in axes},
        psi=_mean(task.psi for task in tasks),
        scores_given={s: _mean(task.scores_given.get(s) for task in tasks) for s in sets},
        environments={
            axis: np.concatenate([task.environments.get(axis, []) for task in tasks])
            for axis in axes
        },
        wrong_order_share=_mean(task.wrong_order_share for task in tasks),
    )


def _mean(numbers: Iterable[float | None]) -> float | None:
    known = [number for number in numbers if number is not None]
    return fmean(known) if known else None
