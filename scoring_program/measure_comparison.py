"""Several measures on the same models: their statistics, and which the data cannot tell apart."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scoring_program.chance import chance_of_best
from scoring_program.comparison import Estimate, RankSummary, indistinguishable, summarize_ranks
from scoring_program.measure_statistics import MeasureStatistics, RankStatistics
from scoring_program.seed_spread import SeedSpread
from scoring_program.sign_error import MIN_EFFECTIVE_PAIRS, has_enough_repeats
from tasks_data.base.errors import listing
from tasks_data.reference import Reference

if TYPE_CHECKING:
    from pandas import DataFrame

Values = Mapping[str, Mapping[str, float | None]]
"""A measure's values by task and model."""

_NOTABLE_TIES = 0.02  # Among thousands of rounded values, most equal some other.


@dataclass(frozen=True)
class MeasureComparison:
    """`statistics` and `values` are by measure. `problems` say why a measure has no statistics.

    `unscored` says why a task has no official score, and `test_sizes` are those that were used.
    A measure in `seeds` ran with several, and its `statistics` are those of the first.
    """

    references: Mapping[str, Reference]
    values: Mapping[str, Values]
    statistics: Mapping[str, MeasureStatistics]
    problems: Mapping[str, str] = field(default_factory=dict)
    unscored: Mapping[str, str] = field(default_factory=dict)
    test_sizes: Mapping[str, int] = field(default_factory=dict)
    seeds: Mapping[str, SeedSpread] = field(default_factory=dict)

    @cached_property
    def ranked(self) -> dict[str, MeasureStatistics]:
        """The statistics from the best score, or from the highest τ where there is no score."""

        def merit(name: str) -> tuple[float, float]:
            each = self.statistics[name]
            return each.official.score if each.official else 0, _tau(each.ranks)

        return {n: self.statistics[n] for n in sorted(self.statistics, key=merit, reverse=True)}

    @cached_property
    def ranks(self) -> dict[str, RankSummary]:
        return summarize_ranks(self._estimates["score"])

    @cached_property
    def indistinguishable(self) -> dict[str, dict[str, list[str]]]:
        """By "score" and "kendall_tau", the others from which each measure does not differ."""
        return {basis: indistinguishable(each) for basis, each in self._estimates.items()}

    @cached_property
    def _estimates(self) -> dict[str, dict[str, Estimate]]:
        ranked = self.ranked.items()
        return {
            "score": {name: each.official.estimate for name, each in ranked if each.official},
            "kendall_tau": {n: each.ranks.tau.estimate for n, each in ranked if each.ranks.tau},
        }

    @property
    def tried(self) -> int:
        """The number of measures, those with a problem included."""
        return len(self.statistics) + len(self.problems)

    @cached_property
    def chance_of_best(self) -> float | None:
        """The chance level of the best of all that were tried."""
        officials = [each.official for each in self.statistics.values() if each.official]
        return max((chance_of_best(one.shuffled, self.tried) for one in officials), default=None)

    def notes(self) -> Iterator[str]:
        """Sentences on what is missing, and why."""
        for task, reason in self.unscored.items():
            yield f"{task} has no official score. {reason}"
        yield from sign_error_notes(self.references, self.test_sizes, self.statistics.values())
        for name, each in self.ranked.items():
            for task, found in each.tasks.items():
                if (remark := found.ties.remark) and found.ties.tied_share >= _NOTABLE_TIES:
                    yield f"{name}{f' on {task}' if len(each.tasks) > 1 else ''}: {remark}"
        for name, problem in self.problems.items():
            yield f"{name} has no statistics. {problem}"

    def to_json(self) -> dict[str, Any]:
        """With one task, a measure also has that task's keys at its top level."""
        measures: dict[str, Any] = {}
        for name, each in self.ranked.items():
            tasks = {task: found.to_json() for task, found in each.tasks.items()}
            only = next(iter(tasks.values())) if len(tasks) == 1 else {}
            alike = {basis: found.get(name) for basis, found in self.indistinguishable.items()}
            measures[name] = {
                **each.to_json(),
                **only,
                **(asdict(self.ranks[name]) if name in self.ranks else {}),
                **({"seeds": self.seeds[name].to_json()} if name in self.seeds else {}),
                "indistinguishable_from": alike,
                "problem": None,
                "tasks": tasks,
            }
        for name, problem in self.problems.items():
            measures[name] = dict.fromkeys(("score", "kendall_tau", "sign_error"))
            measures[name]["problem"] = problem
        tasks = {
            name: {
                "models": len(reference.models),
                "axes": {axis: list(found.values) for axis, found in reference.axes.items()},
                "test_size": self.test_sizes.get(name),
                "no_score_because": self.unscored.get(name),
            }
            for name, reference in self.references.items()
        }
        return {
            "measures": measures,
            "tasks": tasks,
            "tried": len(measures),
            "chance_95_of_best": self.chance_of_best,
            "notes": list(self.notes()),
        }

    def to_frame(self, by_task: bool = False) -> "DataFrame":
        """A row for each measure, or for each task and measure. A missing number is NaN."""
        import pandas

        measures = self.to_json()["measures"]
        if by_task:
            rows = [
                {"task": task, "measure": name, **_flat(each.get("tasks", {}).get(task, each))}
                for task in self.references
                for name, each in measures.items()
            ]
        else:
            rows = [{"measure": name, **_flat(each)} for name, each in measures.items()]
        frame = pandas.DataFrame([{k: v for k, v in row.items() if v is not None} for row in rows])
        columns = dict.fromkeys(key for row in rows for key in row)
        return frame.reindex(columns=list(columns)).set_index(
            ["task", "measure"] if by_task else "measure"
        )


def sign_error_notes(
    references: Mapping[str, Reference],
    test_sizes: Mapping[str, int],
    measures: Iterable[MeasureStatistics],
) -> Iterator[str]:
    """Why tasks have no robust sign error. That does not depend on the measure."""
    any_measure = next(iter(measures), None)
    tasks: dict[str, list[str]] = {}
    for name, task in any_measure.tasks.items() if any_measure else ():
        if task.ranks.sign_error.environments:
            continue
        if not has_enough_repeats(references[name]):
            reason = (
                f"It needs seeds that give two configurations {MIN_EFFECTIVE_PAIRS} pairs of runs"
            )
        elif name not in test_sizes:
            reason = (
                "It needs the number of test examples: pass --test-size, or test_size in Python"
            )
        else:
            reason = f"Too few gaps differ by more than the noise of {test_sizes[name]:,} examples"
        tasks.setdefault(reason, []).append(name)
    for reason, names in tasks.items():
        where = "" if len(names) == len(references) else f" on {listing(names)}"
        yield f"There is no robust sign error{where}. {reason}."


def _tau(ranks: RankStatistics) -> float:
    return ranks.tau.value if ranks.tau else -2


def _flat(found: Mapping[str, Any]) -> dict[str, Any]:
    """A measure's JSON as columns. Those of a hyperparameter have its name in brackets."""
    low, high = found.get("kendall_tau_interval") or (None, None)
    keys = ("score", "standard_error", "chance_95", "negated_score", "kendall_tau")
    row = {key: found.get(key) for key in keys}
    row |= {"kendall_tau_low": low, "kendall_tau_high": high, "psi": found.get("psi")}
    row |= {f"sign_error_{key}": value for key, value in (found["sign_error"] or {}).items()}
    row["wrong_order_share"] = found.get("wrong_order_share")
    row |= {f"granulated_tau[{axis}]": t for axis, t in found.get("granulated_tau", {}).items()}
    for axis, errors in found.get("sign_error_by_axis", {}).items():
        row |= {f"sign_error_{key}[{axis}]": value for key, value in errors.items()}
    for each in found.get("scores_given", ()):
        row[f"score_given[{', '.join(each['given'])}]"] = each["score"]
    row |= {key: found[key] for key in ("best_rank", "worst_rank") if key in found}
    for basis, others in found.get("indistinguishable_from", {}).items():
        row[f"indistinguishable_by_{basis}"] = others
    return row | {"problem": found.get("problem")}
