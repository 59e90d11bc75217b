"""The training set as a PyTorch Dataset that reads straight from the mapped files."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from tasks_data.base.errors import InputError
from tasks_data.storage.decoded import map_decoded
from tasks_data.storage.input_kind import DATASET_FILE, InputKind, read_input_kind
from tasks_data.torch.layouts import input_layout

Pair = tuple[Tensor, Tensor]


class BatchedDataset(Dataset[Pair], ABC):
    """Pairs of an input and an int64 label on the CPU. A slice or an array gives a batch."""

    device: torch.device

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _batch(self, index: Any) -> Pair:
        """The examples at a slice or an array of indices."""

    def __getitem__(self, index: Any) -> Pair:
        if isinstance(index, Tensor):
            index = index.cpu().numpy()
        if isinstance(index, slice) or np.ndim(index) == 1:
            return self._batch(index)
        return self._item(operator.index(index))

    def _item(self, index: int) -> Pair:
        inputs, labels = self._batch([index])
        return inputs[0].contiguous(), labels[0]

    def __iter__(self) -> Iterator[Pair]:
        return (self[index] for index in range(len(self)))

    def batches(self, size: int) -> "Batches":
        """Batches in order, on the model's device. The last one may be smaller."""
        whole = size.item() if isinstance(size, Tensor | np.generic) else size
        if isinstance(whole, bool) or not isinstance(whole, int) or whole < 1:
            raise ValueError(f"A batch's size must be a whole number of 1 or more, not {size!r}.")
        return Batches(self, whole)


class TrainingSet(BatchedDataset):
    """A task's examples, in the order of its files. Changing an item does not change the set.

    Images are (C, H, W), and volumes channels-first too. Token ids are int64.
    In a task whose inputs are `as_given`, the axes stay as stored, and a batch is contiguous.
    `inputs` and `labels` are the mapped arrays, read-only, in the task's own layout and types.
    """

    def __init__(self, folder: Path, device: str | torch.device = "cpu") -> None:
        self.inputs, self.labels = (_read_only(array) for array in map_decoded(folder))
        self.device = torch.device(device)
        self.is_as_given = read_input_kind(folder / DATASET_FILE) is InputKind.AS_GIVEN
        rank = self.inputs.ndim
        self._layout = tuple(range(rank)) if self.is_as_given else input_layout(rank - 1)
        self._dtype = np.int64 if self.inputs.dtype.kind in "iu" else self.inputs.dtype

    def __len__(self) -> int:
        return len(self.labels)

    def _batch(self, index: Any) -> Pair:
        inputs = torch.from_numpy(self.inputs[index].astype(self._dtype))
        return inputs.permute(self._layout), torch.from_numpy(self.labels[index].astype(np.int64))


class Batches:
    """A dataset's batches. Like a DataLoader, it has a length, and each loop starts again.

    `next` works on it too. A loop is then refused, since it could mean all batches or the rest.
    """

    def __init__(self, dataset: BatchedDataset, batch_size: int) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        self._starts = range(0, len(dataset), batch_size)
        self._rest: Iterator[Pair] | None = None

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Pair]:
        if self._rest:
            raise TypeError(
                "A loop cannot follow next(batches). To loop over them all afterwards, use "
                "next(iter(batches)). To loop over the rest, begin with batches = iter(batches)."
            )
        return map(self._read, self._starts)

    def __next__(self) -> Pair:
        self._rest = self._rest or iter(self)
        return next(self._rest)

    def _read(self, start: int) -> Pair:
        inputs, labels = self.dataset[start : start + self.batch_size]
        return inputs.to(self.dataset.device), labels.to(self.dataset.device)


def load_dataset(folder: Path, device: str | torch.device = "cpu") -> BatchedDataset:
    """The examples in the files that `decoded.decode` wrote, which may be deleted afterwards."""
    if read_input_kind(folder / DATASET_FILE) is InputKind.GRAPHS:
        require_torch_geometric()
        from tasks_data.torch.graph_dataset import GraphTrainingSet

        return GraphTrainingSet.mapped(folder, device)
    return TrainingSet(folder, device)


def require_torch_geometric() -> None:
    if not find_spec("torch_geometric"):
        raise InputError("Graphs need torch-geometric. Run: pip install torch-geometric")


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
