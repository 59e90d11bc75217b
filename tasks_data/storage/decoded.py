"""A training set decoded once into .npy files, which every sandbox maps without a copy."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tasks_data.base.errors import TaskError
from tasks_data.base.temporary import temporary_folder
from tasks_data.storage.decoded_graphs import write_graphs
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import Task
from tasks_data.storage.npy_rows import row_writer

INPUTS_FILE = "inputs.npy"
LABELS_FILE = "labels.npy"


def decode(
    shards: Sequence[Path],
    folder: Path,
    kind: InputKind = InputKind.CHANNELS_LAST,
    limit: int | None = None,
) -> None:
    """Streams the shards into `folder`, one example at a time, up to `limit` examples."""
    write_input_kind(folder, kind)
    # Imported late: sandboxes use this module only to map, and lack the shards' libraries.
    from tasks_data.storage.shards import read_examples

    examples = islice(read_examples(shards), limit)
    first = next(examples, None)
    if first is None:
        raise TaskError("The task has no training examples in dataset_1/train/shard_*.tfrecord.")
    folder.mkdir(parents=True, exist_ok=True)
    require_kind(first[0], kind)
    write = write_graphs if kind is InputKind.GRAPHS else _write_arrays
    np.save(folder / LABELS_FILE, np.array(write(folder, chain([first], examples)), np.int32))


def require_kind(inputs: np.ndarray | Graph, kind: InputKind) -> None:
    """Raises TaskError unless dataset.json and a record agree on whether it holds graphs."""
    if isinstance(inputs, Graph) and kind is not InputKind.GRAPHS:
        raise TaskError(
            'The shards hold graphs, so dataset_1/dataset.json must be {"inputs": "graphs"}.'
        )
    if not isinstance(inputs, Graph) and kind is InputKind.GRAPHS:
        raise TaskError("dataset_1/dataset.json says graphs, but the records have no edge_index.")


def write_decoded(
    folder: Path, inputs: np.ndarray | Graphs, labels: np.ndarray, dtype: str = "float32"
) -> None:
    """Writes the files that `decode` would, from arrays."""
    if isinstance(inputs, Graphs):
        write_input_kind(folder, InputKind.GRAPHS)
        write_graphs(folder, zip(inputs, labels, strict=True))
    else:
        np.save(folder / INPUTS_FILE, np.ascontiguousarray(inputs, dtype))
    np.save(folder / LABELS_FILE, labels.astype(np.int32))


@contextmanager
def decoded(task: Task) -> Iterator[Path]:
    """Decodes the task's training set into a temporary folder, and yields it."""
    with temporary_folder() as folder:
        decode(task.train_shards, folder, task.input_kind())
        yield folder


def map_decoded(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Memory-maps the inputs and the labels, copy-on-write."""
    inputs, labels = (np.load(folder / name, mmap_mode="c") for name in (INPUTS_FILE, LABELS_FILE))
    return inputs, labels


def _write_arrays(folder: Path, examples: Iterable[tuple[np.ndarray, int]]) -> list[int]:
    labels = []
    with row_writer(folder / INPUTS_FILE) as append:
        for inputs, label in examples:
            append(inputs[None])
            labels.append(label)
    return labels
