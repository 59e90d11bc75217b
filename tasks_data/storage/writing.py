"""Writes the files of a task in the 2020 layout."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.storage.code import Code, write_code
from tasks_data.storage.graphs import Graphs
from tasks_data.storage.layout import (
    CODE_FOLDER,
    CONFIG_FILE,
    DATASET_FOLDER,
    INITIAL_TENSORS_FILE,
    INITIAL_WEIGHTS_FILE,
    TENSORS_FILE,
    WEIGHTS_FILE,
)
from tasks_data.storage.shards import write_shard
from tasks_data.storage.tensors import State, write_tensors
from tasks_data.storage.weights import write_weights

Weights = Sequence[Sequence[np.ndarray]]
"""Each layer's arrays, in the order of `model.layers`."""


class ModelContent(NamedTuple):
    """The content of one model's files, in memory."""

    config: dict[str, Any]
    weights: Weights
    initial_weights: Weights | None

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CONFIG_FILE).write_text(json.dumps(self.config, indent=1))
        write_weights(folder / WEIGHTS_FILE, self.weights)
        if self.initial_weights is not None:
            write_weights(folder / INITIAL_WEIGHTS_FILE, self.initial_weights)


class TorchModelContent(NamedTuple):
    """The content of the files of a model with a factory. `config` is a dumped `FactoryConfig`."""

    config: dict[str, Any]
    weights: State
    initial_weights: State | None = None
    code: Code | None = None

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CONFIG_FILE).write_text(json.dumps(self.config, indent=1))
        write_tensors(folder / TENSORS_FILE, self.weights)
        if self.initial_weights is not None:
            write_tensors(folder / INITIAL_TENSORS_FILE, self.initial_weights)
        write_code(folder / CODE_FOLDER, self.code or {})


def checked_name(name: str) -> str:
    """Returns `name` if it is allowed for a new task, and otherwise raises InputError."""
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise InputError(
            f"The name {name!r} will not do for a task. "
            "Use up to 100 of A-Z, a-z, 0-9, _ and -, and begin with a letter or digit."
        )
    return name


def task_folders(out: Path, name: str) -> tuple[Path, Path]:
    """A task's two folders: one for the models and the data, and one for the reference data."""
    return out / "input_data" / name, out / "reference_data" / name


def write_examples(
    folder: Path, part: str, inputs: np.ndarray | Graphs, labels: np.ndarray
) -> None:
    """Writes the shard of `part`, train or test. Inputs become float32 unless they are int32."""
    with replacing(folder / DATASET_FOLDER / part / "shard_0.tfrecord") as draft:
        write_shard(draft, inputs, labels, "int32" if inputs.dtype == np.int32 else "float32")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write, which then atomically replaces `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    yield draft
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    """Writes a UTF-8 file atomically."""
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
