"""The result of one measure, in one setting, on local tasks."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.supervision.runner import TaskResult
from pgdl.local.sweep import parameters_to_json
from scoring_program.analysis import Analysis
from scoring_program.measure_statistics import MeasureStatistics, measure_statistics
from scoring_program.seed_spread import SeedSpread
from scoring_program.ties import Ties
from tasks_data.reference import Reference
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class Result:
    """A measure's outcomes by task, under the seed of `call`, and under any `other_seeds`.

    `model_names` has, by task, the user's own files of models that were imported to be ranked.
    `is_partial` says that some model did not run. `value_name` is its key, if it came in a dict.
    """

    name: str
    framework: Framework | None
    tasks: dict[str, TaskResult]
    references: dict[str, Reference] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    model_names: dict[str, dict[str, str]] = field(default_factory=dict)
    test_sizes: dict[str, int] = field(default_factory=dict)
    is_partial: bool = False
    call: LocalCall = field(default_factory=LocalCall)
    value_name: str | None = None
    other_seeds: dict[int, dict[str, TaskResult]] = field(default_factory=dict)

    @property
    def by_seed(self) -> dict[int | None, dict[str, TaskResult]]:
        return {self.call.seed: self.tasks} | dict(self.other_seeds.items())

    @cached_property
    def failures(self) -> list["Failure"]:
        return [
            Failure(name, model, seed if self.other_seeds else None, outcome)
            for seed, tasks in self.by_seed.items()
            for name, task in tasks.items()
            for model, outcome in task.outcomes.items()
            if outcome.verdict is not Verdict.OK
        ]

    @property
    def failure(self) -> tuple[str, Outcome] | None:
        """The first task and model that failed, as text, and the outcome; or None."""
        return next(((each.place, each.outcome) for each in self.failures), None)

    @property
    def is_complete(self) -> bool:
        return not self.failures and not self.is_partial

    @property
    def verdict(self) -> Verdict:
        return self.failure[1].verdict if self.failure else Verdict.OK

    @property
    def explanation(self) -> str:
        """The first failure in full, and if there are more, a line for each."""
        first = [explain(*self.failure)] if self.failure else []
        if len(self.failures) < 2:
            return "".join(first)
        heading = f"\nIt failed {len(self.failures):,} times:"
        return "\n".join([*first, heading, *(each.line for each in self.failures)])

    @cached_property
    def statistics(self) -> MeasureStatistics | None:
        """The scores and their statistics. None unless it is complete, with reference data."""
        return self._statistics(self.tasks) if self.is_complete and self.references else None

    @cached_property
    def spread(self) -> SeedSpread | None:
        if not self.other_seeds or self.statistics is None or self.call.seed is None:
            return None
        others = {seed: self._statistics(tasks) for seed, tasks in self.other_seeds.items()}
        return SeedSpread({self.call.seed: self.statistics} | others)

    @property
    def ignores_seeds(self) -> bool:
        """Whether it ran with several seeds, and all gave the same values."""
        first, *others = (values_of(tasks) for tasks in self.by_seed.values())
        return bool(others) and not self.failures and all(each == first for each in others)

    def _statistics(self, tasks: dict[str, TaskResult]) -> MeasureStatistics:
        return measure_statistics(self.references, values_of(tasks), self.test_sizes)

    @property
    def analysis(self) -> Analysis | None:
        return self.statistics.official if self.statistics else None

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for task in self.tasks.values() for outcome in task.outcomes.values()]

    @property
    def runtime(self) -> dict[str, object]:
        return {key: value for task in self.tasks.values() for key, value in task.runtime.items()}

    def to_json(self) -> dict[str, Any]:
        found = self.statistics
        unscored = dict.fromkeys(("score", "standard_error", "chance_95", "negated_score"))
        tasks = {
            name: {
                **(found.tasks[name].to_json() if found else unscored),
                "values": task.values,
                "seconds": {model: outcome.seconds for model, outcome in task.outcomes.items()},
            }
            | ({} if self.references else {"ranking": ranking(task), "ties": asdict(ties(task))})
            | ({"values_by_seed": self._values_by_seed(name)} if self.other_seeds else {})
            | ({"files": self.model_names[name]} if self.model_names.get(name) else {})
            for name, task in self.tasks.items()
        }
        return {
            "verdict": self.verdict,
            "framework": self.framework,
            **(found.to_json() if found else unscored),
            "tasks": tasks,
            "error": self.failure and self.failure[1].error,
            "failures": [each.to_json() for each in self.failures],
            "is_complete": self.is_complete,
            "parameters": parameters_to_json(self.call),
            "seed": self.call.seed,
            **({"seeds": self.spread.to_json()} if self.spread else {}),
            "runtime": self.runtime,
        }

    def _values_by_seed(self, task: str) -> dict[int | None, dict[str, float]]:
        return {seed: tasks[task].values for seed, tasks in self.by_seed.items() if task in tasks}


@dataclass(frozen=True)
class Failure:
    """A model that gave no value. `seed` is None unless there were several."""

    task: str
    model: str
    seed: int | None
    outcome: Outcome

    @property
    def place(self) -> str:
        return f"{self.task}, {self.model}" + ("" if self.seed is None else f", seed {self.seed}")

    @property
    def line(self) -> str:
        """The place, the verdict and the exception's own line of the traceback."""
        lines = self.outcome.error.splitlines()
        after_frames = max((n + 1 for n, line in enumerate(lines) if line[:1] == " "), default=0)
        cause = "".join(lines[after_frames : after_frames + 1])[:200]
        return f"{self.place}: {self.outcome.verdict.label}. {cause}".rstrip()

    def to_json(self) -> dict[str, Any]:
        place = {"task": self.task, "model": self.model, "seed": self.seed}
        return place | {"verdict": self.outcome.verdict, "error": self.outcome.error}


def values_of(tasks: dict[str, TaskResult]) -> dict[str, dict[str, float]]:
    return {name: task.values for name, task in tasks.items()}


def ranking(task: TaskResult) -> list[str]:
    """The models, from the smallest value, which predicts the smallest gap."""
    values = task.values
    return sorted(values, key=values.__getitem__)


def ties(task: TaskResult) -> Ties:
    return Ties.of(task.values.values())


def mean_seconds(outcomes: Collection[Outcome]) -> float:
    return fmean(outcome.seconds for outcome in outcomes) if outcomes else 0


def explain(place: str, failure: Outcome) -> str:
    """The message for a failed run: where it failed, the verdict, the error and any advice."""
    verdict = failure.verdict
    advice = "" if verdict in (Verdict.EXCEPTION, Verdict.PLATFORM_FAULT) else verdict.advice
    return f"{place}: {verdict.label}.\n{failure.error.rstrip()}\n{advice}".rstrip()
