"""Which of a task's models one build is to train."""

from collections.abc import Sequence
from typing import NamedTuple

from tasks_data.base.errors import InputError, listing
from tasks_data.training.task_build import TaskBuild


class ModelSelection(NamedTuple):
    """The models to train. `again` retrains existing ones; `max_epochs` overrides the recipe."""

    numbers: list[int]
    again: bool = False
    max_epochs: int | None = None


def missing_models(task_build: TaskBuild, part: int = 1, parts: int = 1) -> ModelSelection:
    """Selects the models that are not yet trained, in this part of the grid."""
    if part > 1 and task_build.draws_secret:
        raise InputError(
            "All parts need one secret. Start part 1, and give its secret.txt with --secret. "
            "If the other parts have no secret.txt, set data.secret to false."
        )
    trained = task_build.trained()
    return ModelSelection(
        [n for n in part_of_grid(len(task_build.numbers), part, parts) if n not in trained]
    )


def models_to_retrain(
    task_build: TaskBuild, names: Sequence[str], max_epochs: int | None
) -> ModelSelection:
    """Selects the named models to be trained again. A name is written as 7 or as model_7."""
    known = {name: n for n in task_build.numbers for name in (str(n), f"model_{n}")}
    if unknown := [name for name in names if name not in known]:
        last = task_build.numbers[-1]
        raise InputError(f"There is no model {listing(unknown)}. The grid runs from 0 to {last}.")
    task_build.trained()  # raises if a model was trained on other data
    return ModelSelection(sorted({known[name] for name in names}), True, max_epochs)


def part_of_grid(models: int, part: int, parts: int) -> list[int]:
    """The numbers of the models in `part`, which runs from 1 to `parts`.

    Models are assigned by the digit sum of their number in base `parts`. Round-robin would give one
    part all the models with one value of the last axis, such as the slow small batches.
    """

    def digit_sum(number: int) -> int:
        return number and number % parts + digit_sum(number // parts)

    return [n for n in range(models) if parts == 1 or digit_sum(n) % parts == part - 1]
