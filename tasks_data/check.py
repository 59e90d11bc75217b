"""Finds everything wrong with a task's files that can be seen without building its models."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from tasks_data.base.errors import InputError, TaskError, listing, printable
from tasks_data.models.factory_check import check_factory, check_no_pickles, check_tensors
from tasks_data.models.factory_config import FactoryConfig, read_config
from tasks_data.readers.documents import read_document
from tasks_data.reference import Reference, check_reference, parse_reference
from tasks_data.storage.decoded import require_kind
from tasks_data.storage.graphs import Graph
from tasks_data.storage.input_kind import DATASET_FILE, InputKind
from tasks_data.storage.layout import REFERENCE_FILE, ModelFiles, Task
from tasks_data.storage.shards import read_examples
from tasks_data.storage.weights import are_finite, weight_shapes

T = TypeVar("T")


class Problem(NamedTuple):
    """One thing wrong with a task. `model` is set where it lies in that model's own files."""

    text: str
    model: str | None = None


class _InputSummary(NamedTuple):
    """The shape and type of a dataset's inputs. `ids` is their range, if they are integers."""

    shape: tuple[int, ...]
    dtype: str
    ids: range


def check_task(task: Task, *, needs_reference: bool = True) -> list[Problem]:
    """Every problem, each naming its file by its path from the task's folder."""
    problems: list[Problem] = []

    def run_check(check: Callable[[], T], model: str | None = None) -> T | None:
        try:
            return check()
        except InputError as error:
            problems.extend(Problem(line, model) for line in str(error).splitlines())
            return None

    if not task.train_shards:
        problems.append(Problem("dataset_1/train holds no shard_*.tfrecord."))
    inputs = run_check(partial(_summarize_inputs, task))
    run_check(partial(_check_kinds, task))
    for name, files in task.models.items():
        run_check(partial(_check_config, files, inputs), name)
        run_check(partial(_check_weights, files), name)
    if task.reference is None and needs_reference:
        problems.append(
            Problem(f"{REFERENCE_FILE} is missing, beside the models and in reference_data.")
        )
    elif task.reference and (reference := run_check(partial(_parse_reference, task.reference))):
        problems += map(Problem, check_reference(reference, list(task.models)))
    return [Problem(_with_relative_paths(text, task), model) for text, model in problems]


def _parse_reference(path: Path) -> Reference:
    return parse_reference(read_document(path), str(path))


def _summarize_inputs(task: Task) -> _InputSummary | None:
    shards, last, low, high = task.train_shards + task.test_shards, None, 0, 0
    for last, _ in read_examples(shards):
        if not isinstance(last, Graph) and last.dtype == np.int32:
            low, high = int(last.min(initial=low)), int(last.max(initial=high))
    if last is not None:
        require_kind(last, task.input_kind())
        last = last.x[0] if isinstance(last, Graph) else last
        return _InputSummary(last.shape, last.dtype.name, range(low, high + 1))
    if shards:
        raise TaskError(f"{shards[0]} holds no record.")
    return None


def _check_kinds(task: Task) -> None:
    kind = task.input_kind()
    keras = [n for n, files in task.models.items() if not files.is_torch and files.weights.exists()]
    if keras and task.is_torch:
        raise TaskError(
            f"Its models must be of one kind, but only {listing(keras, 3)} are Keras's."
        )
    if keras and kind is not InputKind.CHANNELS_LAST:
        raise TaskError(f"dataset_1/{DATASET_FILE} says {kind}, which is only for PyTorch models.")


def _check_config(files: ModelFiles, data: _InputSummary | None) -> None:
    path, architecture = files.config, read_config(files.config)
    if isinstance(architecture, FactoryConfig):
        check_factory(architecture, files)
    elif files.is_torch:
        raise TaskError(f"{path} lists Keras layers, so the model needs weights.hdf5.")
    if data is None:
        return
    if (shape := tuple(architecture.input_shape)) != data.shape:
        raise TaskError(f"{path}: input_shape is {shape}, but the data's is {data.shape}.")
    if (dtype := architecture.input_dtype) != data.dtype:
        raise TaskError(f"{path}: input_dtype is {dtype}, but the data's is {data.dtype}.")
    if isinstance(architecture, FactoryConfig):
        return
    # On a GPU an unknown id would silently get a vector of zeros.
    for layer, sources in zip(architecture.layers, architecture.sources(), strict=True):
        known = layer.arguments.get("input_dim")
        embeds_input = layer.layer_name == "Embedding" and sources == [0]
        if embeds_input and isinstance(known, int) and (data.ids[0] < 0 or data.ids[-1] >= known):
            raise TaskError(
                f"{path}: the Embedding's input_dim is {known}, "
                f"but the data has ids from {data.ids[0]} to {data.ids[-1]}."
            )


def _check_weights(model: ModelFiles) -> None:
    if model.is_torch or not model.weights.exists():
        check_no_pickles(model)
    if model.is_torch:
        check_tensors(model)
        return
    shapes = weight_shapes(model.weights)
    if not are_finite(model.weights):
        raise TaskError(f"{model.weights} holds weights that are not finite: training diverged.")
    if model.initial_weights and weight_shapes(model.initial_weights) != shapes:
        raise TaskError(f"{model.initial_weights} has other shapes than the trained weights.")
    if model.initial_weights and not are_finite(model.initial_weights):
        raise TaskError(f"{model.initial_weights} holds weights that are not finite.")


def _with_relative_paths(problem: str, task: Task) -> str:
    for folder in [task.folder] + ([task.reference.parent] if task.reference else []):
        problem = problem.replace(f"{folder}/", "")
    return printable(problem)
