"""Trains recipes into the 2020 layout, on several processes, resuming where a run stopped."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from tasks_data.training.recipe import Recipe
from tasks_data.training.selection import missing_models
from tasks_data.training.task_build import Workshop
from tasks_data.training.trainers import Trainers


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
            for number in missing_models(workshop).numbers:
                training[workshop, number] = trainers.start(workshop, number)
        for workshop in workshops:
            for number in workshop.numbers:
                if future := training.get((workshop, number)):
                    future.result()
                is_last = number == workshop.numbers[-1]
                yield Trained(workshop.recipe.name, workshop.finish() if is_last else None)
