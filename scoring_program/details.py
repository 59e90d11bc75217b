"""A task's results model by model. They reveal its reference data."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from scoring_program.chance import is_within_chance
from scoring_program.diagnostics import Diagnostics, is_better_negated
from tasks_data.reference import Reference


@dataclass(frozen=True)
class ModelDetail:
    """A measure's value on one model, beside the model's gap in points of accuracy."""

    model: str
    value: float
    gap: float
    seconds: float | None
    hyperparameters: dict[str, str]


@dataclass(frozen=True)
class TaskDetail:
    """A measure's score and diagnostics on one task, with every model's value.

    `hyperparameters` lists each one's possible values, as the same text that `models` use.
    `problems` name the accuracies that are impossible, and so make a stored score wrong.
    """

    task: str
    score: float
    standard_error: float
    chance_95: float | None
    diagnostics: Diagnostics
    hyperparameters: dict[str, list[str]]
    models: list[ModelDetail]
    problems: tuple[str, ...] = ()

    @property
    def is_better_negated(self) -> bool:
        return is_better_negated(self.score, self.diagnostics.negated_score)

    @property
    def within_chance(self) -> bool:
        return self.chance_95 is not None and is_within_chance(self.score, self.chance_95)


def hyperparameters_of(reference: Reference) -> dict[str, list[str]]:
    """Each hyperparameter's possible values, as text."""
    return {
        name: [value if isinstance(value, str) else json.dumps(value) for value in axis.values]
        for name, axis in reference.axes.items()
    }


def model_details(
    reference: Reference, values: Mapping[str, float], seconds: Mapping[str, float | None]
) -> list[ModelDetail]:
    as_text = hyperparameters_of(reference)
    return [
        ModelDetail(
            model=model,
            value=values[model],
            gap=100 * reference.gaps[index],
            seconds=seconds.get(model),
            hyperparameters={
                n: as_text[n][axis.levels[index]] for n, axis in reference.axes.items()
            },
        )
        for index, model in enumerate(reference.models)
    ]
