"""A submission's score: the mean over every task, each of which must be complete."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from scoring_program.metric import ScoringError, conditional_mutual_information
from tasks_data.base.errors import listing
from tasks_data.reference import Reference


@dataclass(frozen=True)
class Scores:
    """Each task's score and their average, from 0 to 100.

    As in 2020, a task that ran out of time makes the average 0.
    """

    tasks: dict[str, float]
    average: float
    out_of_time: tuple[str, ...] = ()


def score_submission(
    references: Mapping[str, Reference], predictions: Mapping[str, Mapping[str, float | None]]
) -> Scores:
    """Scores values, given by task and model. None means that time ran out before that model."""
    if not references:
        raise ScoringError("There is no task to score.")
    _require_same("tasks", references, predictions)
    tasks = {}
    for name, reference in references.items():
        try:
            tasks[name] = 100 * _score_task(reference, predictions[name])
        except ScoringError as error:
            raise ScoringError(f"{name}: {error}") from error
    late = tuple(name for name in tasks if None in predictions[name].values())
    return Scores(tasks, 0.0 if late else math.fsum(tasks.values()) / len(tasks), late)


def _score_task(reference: Reference, values: Mapping[str, float | None]) -> float:
    _require_same("models", reference.models, values)
    numbers = {model: value for model, value in values.items() if value is not None}
    if bad := [model for model, value in numbers.items() if not math.isfinite(value)]:
        raise ScoringError(f"The value is not a finite number for {listing(bad)}.")
    if len(numbers) < len(values):
        return 0.0
    return conditional_mutual_information(reference, [numbers[m] for m in reference.models])


def _require_same(kind: str, expected: Collection[str], given: Collection[str]) -> None:
    problems = []
    if missing := [name for name in expected if name not in given]:
        problems.append(f"Values are missing for these {kind}: {listing(missing)}.")
    if extra := sorted(set(given) - set(expected)):
        problems.append(f"The reference data does not have these {kind}: {listing(extra)}.")
    if problems:
        raise ScoringError(" ".join(problems))
