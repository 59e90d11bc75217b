"""A split's examples as a dataset that gives the batches that a submission gets."""

from typing import Any

import torch

from tasks_data.torch.dataset import BatchedDataset, Pair, require_torch_geometric
from tasks_data.torch.layouts import input_layout
from tasks_data.training.datasets import Examples, Kind


def batched(examples: Examples, kind: Kind) -> BatchedDataset:
    if kind == "graphs":
        require_torch_geometric()
        from tasks_data.torch.graph_dataset import GraphTrainingSet

        return GraphTrainingSet(*examples)
    return _Arrays(examples, torch.int64 if kind == "token ids" else torch.float32)


class _Arrays(BatchedDataset):
    def __init__(self, examples: Examples, dtype: torch.dtype) -> None:
        self.device, self._examples, self._dtype = torch.device("cpu"), examples, dtype
        self._layout = input_layout(examples.inputs.ndim - 1)

    def __len__(self) -> int:
        return len(self._examples.labels)

    def _batch(self, index: Any) -> Pair:
        inputs, labels = (torch.from_numpy(array[index]) for array in self._examples)
        return inputs.to(self._dtype).permute(self._layout), labels.long()
