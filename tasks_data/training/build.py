"""Trains recipes into the 2020 layout, on several processes, resuming where a run stopped."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from tasks_data.training.recipe import Recipe
from tasks_data.training.trainers import Trainers
from tasks_data.training.workshop import Workshop


class Trained(NamedTuple):
    """One more model is there. With a task's last one, `finished` is the task's folder."""

    task: str
    finished: Path | None


def build_tasks(recipes: Sequence[Recipe], out: Path, jobs: int) -> Generator[Trained, None, None]:
    """Yields once for each model, in order, also for those that an earlier run trained."""
    workshops = [Workshop(recipe, out) for recipe in recipes]
    with Trainers(jobs) as trainers:
        training = {}
        for workshop in workshops:
            workshop.open()
            for number in sorted(set(workshop.numbers) - workshop.trained().keys()):
                training[workshop, number] = trainers.start(workshop, number)
        for workshop in workshops:
            for number in workshop.numbers:
                if future := training.get((workshop, number)):
                    future.result()
                is_last = number == workshop.numbers[-1]
                yield Trained(workshop.recipe.name, workshop.finish() if is_last else None)


def part_of_grid(models: int, part: int, parts: int) -> list[int]:
    """The models of part 1 to `parts`.

    They go by the sum of their number's digits in base `parts`. Dealt out in turn, one part would
    get all the models with one value of the last axis, such as the slow small batches.
    """

    def digit_sum(number: int) -> int:
        return number and number % parts + digit_sum(number // parts)

    return [n for n in range(models) if parts == 1 or digit_sum(n) % parts == part - 1]
