"""Which of a task's models one build is to train."""

from collections.abc import Sequence
from typing import NamedTuple

from tasks_data.base.errors import InputError, listing
from tasks_data.training.task_build import TaskBuild


class ModelSelection(NamedTuple):
    """`again` replaces models that are there, and `max_epochs` the recipe's limit."""

    numbers: list[int]
    again: bool = False
    max_epochs: int | None = None


def missing_models(task_build: TaskBuild, part: int = 1, parts: int = 1) -> ModelSelection:
    if part > 1 and task_build.draws_secret:
        raise InputError(
            "All parts need one secret. Start part 1, and give its secret.txt with --secret. "
            "If the other parts have no secret.txt, set data.secret to false."
        )
    trained = task_build.trained()
    return ModelSelection(
        [n for n in part_of_grid(len(task_build.numbers), part, parts) if n not in trained]
    )


def retraining(
    task_build: TaskBuild, names: Sequence[str], max_epochs: int | None
) -> ModelSelection:
    """A model is named as 7 or as model_7."""
    known = {name: n for n in task_build.numbers for name in (str(n), f"model_{n}")}
    if unknown := [name for name in names if name not in known]:
        last = task_build.numbers[-1]
        raise InputError(f"There is no model {listing(unknown)}. The grid runs from 0 to {last}.")
    task_build.trained()  # names any that came from other data
    return ModelSelection(sorted({known[name] for name in names}), True, max_epochs)


def part_of_grid(models: int, part: int, parts: int) -> list[int]:
    """The models of part 1 to `parts`.

    They go by the sum of their number's digits in base `parts`. Dealt out in turn, one part would
    get all the models with one value of the last axis, such as the slow small batches.
    """

    def digit_sum(number: int) -> int:
        return number and number % parts + digit_sum(number // parts)

    return [n for n in range(models) if parts == 1 or digit_sum(n) % parts == part - 1]
