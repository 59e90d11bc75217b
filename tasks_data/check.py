"""Finds everything wrong with a task's files that can be seen without building its models."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from tasks_data.errors import InputError, TaskError, listing
from tasks_data.layout import REFERENCE_FILE, ModelFiles, Task
from tasks_data.model_config import read_architecture
from tasks_data.reference import Reference, read_reference
from tasks_data.shards import read_examples
from tasks_data.weights import weight_shapes

T = TypeVar("T")


def check_task(task: Task) -> list[str]:
    """Every problem, each naming its file by its path from the task's folder."""
    problems: list[str] = []

    def attempt(check: Callable[[], T]) -> T | None:
        try:
            return check()
        except InputError as error:
            problems.extend(str(error).splitlines())
            return None

    if not task.train_shards:
        problems.append("dataset_1/train holds no shard_*.tfrecord.")
    shape = attempt(partial(_input_shape, task.train_shards + task.test_shards))
    for model in task.models.values():
        attempt(partial(_check_config, model.config, shape))
        attempt(partial(_check_weights, model))
    if task.reference is None:
        problems.append(f"{REFERENCE_FILE} is missing, beside the models and in reference_data.")
    elif reference := attempt(partial(read_reference, task.reference)):
        problems += check_reference(reference, list(task.models))
    return [_shorten(problem, task) for problem in problems]


def check_reference(reference: Reference, models: Sequence[str]) -> list[str]:
    """The reference must list exactly these models, one on each point of a full grid."""
    problems = []
    if absent := sorted(set(reference.models) - set(models)):
        problems.append(f"lists models that have no folder: {listing(absent)}")
    if unlisted := sorted(set(models) - set(reference.models)):
        problems.append(f"does not list {listing(unlisted)}")
    points = defaultdict(list)
    for index, model in enumerate(reference.models):
        points[tuple(axis.levels[index] for axis in reference.axes.values())].append(model)
    problems += [
        f"gives the same hyperparameters to {listing(same)}"
        for same in points.values()
        if len(same) > 1
    ]
    size = math.prod(len(axis.values) for axis in reference.axes.values())
    if len(points) < size:
        problems.append(f"has models on only {len(points)} of its grid's {size} points")
    return [f"{REFERENCE_FILE} {problem}." for problem in problems]


def _input_shape(shards: Sequence[Path]) -> tuple[int, ...] | None:
    shapes = {inputs.shape for inputs, _ in read_examples(shards)}
    if shards and not shapes:
        raise TaskError(f"{shards[0]} holds no record.")
    return shapes.pop() if shapes else None


def _check_config(path: Path, data_shape: tuple[int, ...] | None) -> None:
    shape = tuple(read_architecture(path).input_shape)
    if data_shape is not None and shape != data_shape:
        raise TaskError(f"{path}: input_shape is {shape}, but the data's is {data_shape}.")


def _check_weights(model: ModelFiles) -> None:
    shapes = weight_shapes(model.weights)
    if model.initial_weights and weight_shapes(model.initial_weights) != shapes:
        raise TaskError(f"{model.initial_weights} has other shapes than the trained weights.")


def _shorten(problem: str, task: Task) -> str:
    folders = [model.config.parent.parent for model in list(task.models.values())[:1]]
    for folder in folders + ([task.reference.parent] if task.reference else []):
        problem = problem.replace(f"{folder}/", "")
    return problem
