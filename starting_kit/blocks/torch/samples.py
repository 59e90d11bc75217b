"""Reads a map-style dataset by index. Its images are channels-first, as a task's are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from starting_kit.blocks.adapter import Inputs
from starting_kit.blocks.inputs import concatenate
from starting_kit.blocks.passes import batches, forward
from starting_kit.blocks.permutation import shuffled_rows
from starting_kit.blocks.torch.modes import device_of
from starting_kit.blocks.torch.traced.conversion import to_inputs
from starting_kit.blocks.torch.traced.part import Part
from starting_kit.blocks.torch.traced.passes import activations
from tasks_data.torch.dataset import BatchedDataset, TrainingSet
from tasks_data.torch.layouts import from_keras, input_layout


class MappedDataset(BatchedDataset):
    """The model's outputs on the source's inputs, with their labels. Used like a task's dataset."""

    def __init__(self, source: Any, model: nn.Module) -> None:
        self.source, self.model, self.device = source, model, device_of(model)

    def __len__(self) -> int:
        return len(self.source)

    def _batch(self, index: Any) -> tuple[Tensor, Tensor]:
        rows = np.arange(len(self))[index]
        inputs, labels = map(torch.from_numpy, _read(self, rows))
        return from_keras(inputs, input_layout(inputs.ndim - 1)), labels.long()


class CutDataset:
    """The source as a traced model sees it at the end of `probe`. Only the blocks can read it."""

    def __init__(self, source: Any, probe: Part) -> None:
        self.source, self.probe = source, probe

    def __len__(self) -> int:
        return len(self.source)


def example_count(dataset: Any) -> int:
    if isinstance(dataset, CutDataset):
        return len(dataset)
    read = getattr(type(dataset), "__getitem__", Dataset.__getitem__)
    return len(dataset) if read is not Dataset.__getitem__ and hasattr(dataset, "__len__") else -1


def shuffled_batches(
    dataset: Any, size: int, batch_size: int, seeds: tuple[int, int]
) -> Iterator[tuple[Inputs, np.ndarray]]:
    return (_read(dataset, rows) for rows in shuffled_rows(len(dataset), size, batch_size, seeds))


def mapped(dataset: Any, model: nn.Module | Part) -> MappedDataset | CutDataset:
    return CutDataset(dataset, model) if isinstance(model, Part) else MappedDataset(dataset, model)


def _read(dataset: Any, rows: np.ndarray) -> tuple[Inputs, np.ndarray]:
    """Inputs with channels last, and int32 labels."""
    if type(dataset) is TrainingSet:  # A subclass may give other examples than its arrays hold.
        inputs = to_inputs(dataset[rows][0]) if dataset.is_as_given else dataset.inputs[rows]
        return inputs, dataset.labels[rows]
    if type(dataset).__name__ == "GraphTrainingSet":  # Its module imports PyTorch Geometric.
        return dataset.graphs[rows], dataset.labels[rows]
    if isinstance(dataset, CutDataset):
        inputs, labels = _read(dataset.source, rows)
        parts = batches(dataset.probe, len(rows))
        return concatenate([activations(dataset.probe, inputs[part]) for part in parts]), labels
    if isinstance(dataset, MappedDataset):
        inputs, labels = _read(dataset.source, rows)
        return forward(dataset.model, inputs), labels
    examples, targets = zip(*(dataset[row] for row in rows.tolist()), strict=True)
    is_graph = hasattr(examples[0], "edge_index")
    batch = list(examples) if is_graph else torch.stack([_as_tensor(one) for one in examples])
    return to_inputs(batch), np.array([int(label) for label in targets], np.int32)


def _as_tensor(example: Any) -> Tensor:
    return example if isinstance(example, Tensor) else torch.from_numpy(np.array(example))
