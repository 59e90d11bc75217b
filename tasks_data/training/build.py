"""Trains recipes into the 2020 layout, on several processes, resuming where a run stopped."""

from collections.abc import Generator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tasks_data.training.recipe import Recipe
from tasks_data.training.selection import missing_models
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.trainers import Trainers


class Trained(NamedTuple):
    """Reports one trained model. With a task's last one, `finished` is the task's folder."""

    task: str
    finished: Path | None


def build_tasks(recipes: Sequence[Recipe], out: Path, jobs: int) -> Generator[Trained, None, None]:
    """Trains the recipes into `out`. Yields for each model in order, also if already trained."""
    task_builds = [TaskBuild(recipe, out) for recipe in recipes]
    for _, group in groupby(task_builds, key=lambda task_build: task_build.framework):
        yield from _build(list(group), jobs)


def _build(task_builds: Sequence[TaskBuild], jobs: int) -> Generator[Trained, None, None]:
    with Trainers(jobs) as trainers:
        training = {}
        for task_build in task_builds:
            task_build.open()
            for number in missing_models(task_build).numbers:
                training[task_build, number] = trainers.start(task_build, number)
        for task_build in task_builds:
            for number in task_build.numbers:
                if future := training.get((task_build, number)):
                    future.result()
                is_last = number == task_build.numbers[-1]
                yield Trained(task_build.recipe.name, task_build.finish() if is_last else None)
