"""All that one `pgdl run` or `pgdl compare` found, as rows and as their comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from pgdl.local.measure_run import MeasureRun, Models
from pgdl.local.result import Result, values_of
from pgdl.local.saving.digests import digest_of
from pgdl.local.saving.journal import Start
from pgdl.local.sweep import parameters_to_json
from scoring_program.measure_comparison import MeasureComparison
from tasks_data.reference import Reference
from tasks_data.storage.layout import Task
from tasks_data.storage.model_names import read_model_names


@dataclass(frozen=True)
class Findings:
    """`results` have a row for each measure, setting and named value, in the order given."""

    command: str
    start: Start
    runs: Sequence[MeasureRun]
    results: Sequence[Result]
    chosen: Models

    @classmethod
    def of(
        cls,
        command: str,
        start: Start,
        runs: Sequence[MeasureRun],
        tasks: Sequence[Task],
        chosen: Models,
        references: dict[str, Reference],
        test_size: int | None,
    ) -> Self:
        every = {task.name: list(task.models) for task in tasks}
        shared: dict[str, Any] = {
            "references": references,
            "limits": start.limits,
            "model_names": {task.name: read_model_names(task) for task in tasks},
            "test_sizes": dict.fromkeys(references, test_size) if test_size else {},
        }
        results: dict[str, Result] = {}
        for result in (result for run in runs for result in run.results(chosen, every)):
            name = result.name
            while name in results:  # A file may be named like another's setting.
                name += "_"
            results[name] = replace(result, name=name, **shared)
        return cls(command, start, runs, list(results.values()), chosen)

    @property
    def only(self) -> Result | None:
        """The result of a `pgdl run` of one setting that returns a plain number."""
        first, *others = self.results
        return None if self.command != "run" or others or first.value_name else first

    @cached_property
    def comparison(self) -> MeasureComparison:
        results = self.results
        values = {r.name: values_of(r.tasks) for r in results}
        values |= {
            f"{r.name} seed={seed}": values_of(tasks)
            for r in results
            for seed, tasks in r.other_seeds.items()
        }
        return MeasureComparison(
            references=results[0].references,
            values=values,
            statistics={r.name: r.statistics for r in results if r.statistics},
            problems={r.name: _problem(r) for r in results if not r.statistics},
            test_sizes=results[0].test_sizes,
            seeds={r.name: r.spread for r in results if r.spread},
        )

    @property
    def ranked(self) -> list[Result]:
        """The best first, and those without a score last."""
        places = {name: place for place, name in enumerate(self.comparison.ranked)}
        return sorted(self.results, key=lambda result: places.get(result.name, len(places)))

    @property
    def explanation(self) -> str:
        """Every failure. Rows that failed alike, as the values of one dict do, share a text."""
        if self.only:
            return self.only.explanation
        names: dict[str, list[str]] = {}
        for result in filter(lambda result: result.failures, self.results):
            names.setdefault(result.explanation, []).append(result.name)
        return "\n\n".join(f"{', '.join(each)} on {text}" for text, each in names.items())

    def to_json(self) -> dict[str, Any]:
        if self.only:
            return self.only.to_json()
        document = self.comparison.to_json()
        measures = {r.name: document["measures"][r.name] | r.to_json() for r in self.ranked}
        return document | {"measures": measures}

    def record(self) -> dict[str, Any]:
        """What record.json needs for the run to be traced and repeated."""
        start, limits = self.start, self.start.limits
        is_limited = limits.time_seconds < math.inf
        return {
            "command": self.command,
            "started_at": start.started_at,
            "measures": {run.measure.name: _record_of(run) for run in self.runs},
            "tasks": {name: task.digest for name, task in start.tasks.items()},
            "options": {
                "time_limit_seconds": limits.time_seconds if is_limited else None,
                "memory_limit_mb": limits.memory_mb if is_limited else None,
                "test_size": next(iter(self.results[0].test_sizes.values()), None),
            },
            "tried": len(self.results),
            "failures": {r.name: [f.line for f in r.failures] for r in self.results if r.failures},
        }


def _problem(result: Result) -> str:
    if result.failures:
        return f"It failed on {result.failures[0].line}"
    return "It ran on only some models." if result.is_partial else "There is no reference data."


def _record_of(run: MeasureRun) -> dict[str, Any]:
    measure, entries = run.measure, run.entries.values()
    settings = {call.parameters: parameters_to_json(call) for call in measure.calls}
    return {
        "code": measure.files and digest_of(measure.files),
        "files": measure.files,
        "pgdl_code": measure.platform,
        "framework": measure.framework,
        "parameters": list(settings.values()),
        "seeds": list(dict.fromkeys(c.seed for c in measure.calls if c.seed is not None)) or None,
        "runtime": {key: value for entry in entries for key, value in entry.runtime.items()},
        "imported": {key: value for entry in entries for key, value in entry.imported.items()},
        "seconds": math.fsum(entry.outcome.seconds for entry in entries),
    }
