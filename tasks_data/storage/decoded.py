"""A training set decoded once into two .npy files, which every sandbox maps without a copy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np

from tasks_data.base.errors import TaskError
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import Task

INPUTS_FILE = "inputs.npy"
LABELS_FILE = "labels.npy"


def decode(shards: Sequence[Path], folder: Path, kind: InputKind = InputKind.CHANNELS_LAST) -> None:
    """Streams the shards into `folder`, holding one example at a time. A sandbox gets all of it."""
    write_input_kind(folder, kind)
    _decode_arrays(shards, folder)


def _decode_arrays(shards: Sequence[Path], folder: Path) -> None:
    # Imported late: sandboxes use this module only to map, and lack the shards' libraries.
    from tasks_data.storage.shards import read_examples

    examples = read_examples(shards)
    first = next(examples, None)
    if first is None:
        raise TaskError("The task has no training examples in dataset_1/train/shard_*.tfrecord.")
    folder.mkdir(parents=True, exist_ok=True)
    labels = []
    with (folder / INPUTS_FILE).open("wb") as file:
        # NumPy pads the header so that the first dimension can be rewritten in place.
        _write_header(file, 0, first[0])
        for inputs, label in chain([first], examples):
            file.write(inputs.tobytes())
            labels.append(label)
        file.seek(0)
        _write_header(file, len(labels), first[0])
    np.save(folder / LABELS_FILE, np.array(labels, np.int32))


def write_decoded(
    folder: Path, inputs: np.ndarray, labels: np.ndarray, dtype: str = "float32"
) -> None:
    """Writes the files that `decode` would, from arrays."""
    np.save(folder / INPUTS_FILE, np.ascontiguousarray(inputs, dtype))
    np.save(folder / LABELS_FILE, labels.astype(np.int32))


@contextmanager
def decoded(task: Task) -> Iterator[Path]:
    """Decodes the task's training set into a temporary folder, and yields it."""
    with TemporaryDirectory(prefix="pgdl-") as folder:
        decode(task.train_shards, Path(folder), task.input_kind())
        yield Path(folder)


def map_decoded(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Memory-maps the inputs and the labels, copy-on-write."""
    inputs, labels = (np.load(folder / name, mmap_mode="c") for name in (INPUTS_FILE, LABELS_FILE))
    return inputs, labels


def _write_header(file: IO[bytes], count: int, like: np.ndarray) -> None:
    header = {"descr": like.dtype.str, "fortran_order": False, "shape": (count, *like.shape)}
    np.lib.format.write_array_header_1_0(file, header)
