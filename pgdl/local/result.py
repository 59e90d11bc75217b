"""The result of running one submission on tasks locally."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.supervision.runner import TaskResult
from scoring_program.analysis import Analysis
from scoring_program.measure_statistics import MeasureStatistics, measure_statistics
from scoring_program.ties import Ties
from tasks_data.reference import Reference
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class Result:
    """A submission's outcomes by task. If a task failed, it is the last in `tasks`.

    `model_names` has, by task, the user's own files of models that were imported to be ranked.
    """

    name: str
    framework: Framework
    tasks: dict[str, TaskResult]
    references: dict[str, Reference]
    limits: Limits
    model_names: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def failure(self) -> tuple[str, Outcome] | None:
        """The task and model that failed, as text, and the outcome; or None."""
        name, last = list(self.tasks.items())[-1]
        return last.failure and (f"{name}, {last.failure[0]}", last.failure[1])

    @property
    def verdict(self) -> Verdict:
        return self.failure[1].verdict if self.failure else Verdict.OK

    @property
    def explanation(self) -> str:
        return explain(*self.failure) if self.failure else ""

    @cached_property
    def statistics(self) -> MeasureStatistics | None:
        """The scores and their statistics. None after a failure, or without reference data."""
        if self.failure or not self.references:
            return None
        return measure_statistics(self.references, {n: t.values for n, t in self.tasks.items()})

    @property
    def analysis(self) -> Analysis | None:
        return self.statistics.official if self.statistics else None

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for task in self.tasks.values() for outcome in task.outcomes.values()]

    @property
    def runtime(self) -> dict[str, object]:
        return next(iter(self.tasks.values())).runtime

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
            | ({"files": self.model_names[name]} if self.model_names.get(name) else {})
            for name, task in self.tasks.items()
        }
        return {
            "verdict": self.verdict,
            "framework": self.framework,
            **(found.to_json() if found else unscored),
            "tasks": tasks,
            "error": self.failure and self.failure[1].error,
            "runtime": self.runtime,
        }


def ranking(task: TaskResult) -> list[str]:
    """The models, from the smallest value, which predicts the smallest gap."""
    values = task.values
    return sorted(values, key=values.__getitem__)


def ties(task: TaskResult) -> Ties:
    return Ties.of(task.values.values())


def mean_seconds(outcomes: Collection[Outcome]) -> float:
    return fmean(outcome.seconds for outcome in outcomes)


def explain(place: str, failure: Outcome) -> str:
    """The message for a failed run: where it failed, the verdict, the error and any advice."""
    verdict = failure.verdict
    advice = "" if verdict in (Verdict.EXCEPTION, Verdict.PLATFORM_FAULT) else verdict.advice
    return f"{place}: {verdict.label}.\n{failure.error.rstrip()}\n{advice}".rstrip()
