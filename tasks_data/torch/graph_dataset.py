"""A training set of graphs as PyTorch Geometric's `Data` and `Batch` objects."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from tasks_data.storage.decoded import LABELS_FILE
from tasks_data.storage.decoded_graphs import map_graphs
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.torch.dataset import BatchedDataset


class GraphTrainingSet(BatchedDataset):
    """Pairs of a `Data` and its label. A slice or an array gives a `Batch` and its labels.

    Changing an item does not change the set.
    """

    def __init__(
        self, graphs: Graphs, labels: np.ndarray, device: str | torch.device = "cpu"
    ) -> None:
        self.graphs, self.labels, self.device = graphs, labels, torch.device(device)

    @classmethod
    def mapped(cls, folder: Path, device: str | torch.device) -> Self:
        """The set in a decoded folder, whose arrays it maps read-only."""
        return cls(map_graphs(folder), np.asarray(np.load(folder / LABELS_FILE, "r")), device)

    @property
    def num_node_features(self) -> int:
        return self.graphs.shape[1]

    def __len__(self) -> int:
        return len(self.labels)

    def _item(self, index: int) -> tuple[Data, Tensor]:
        label = int(self.labels[index])
        return _to_data(self.graphs[index], label), torch.tensor(label)

    def _batch(self, index: Any) -> tuple[Batch, Tensor]:
        labels = self.labels[index]
        return to_batch(self.graphs[index], labels), _tensor(labels)


def to_batch(graphs: Graphs, labels: np.ndarray | None = None) -> Batch:
    """What `Batch.from_data_list` makes of copies of the graphs, without a loop over them."""
    count, nodes, edges = len(graphs), _tensor(graphs.node_starts), _tensor(graphs.edge_starts)
    shifts = np.repeat(graphs.node_starts[:-1], np.diff(graphs.edge_starts))
    # Each attribute's values, and where each graph's part of them starts.
    parts = {"x": (graphs.x, nodes), "edge_index": (graphs.edges.T + shifts, edges)}
    if graphs.edge_attr is not None:
        parts["edge_attr"] = graphs.edge_attr, edges
    if labels is not None:
        parts["y"] = labels, torch.arange(count + 1)
    batch = Batch(**{name: _tensor(values) for name, (values, _) in parts.items()})
    batch.batch = _tensor(np.repeat(np.arange(count), np.diff(graphs.node_starts)))
    batch.ptr = nodes.clone()
    # Indexing a batch and `to_data_list` read these three.
    batch._num_graphs = count
    batch._slice_dict = {name: starts for name, (_, starts) in parts.items()}
    batch._inc_dict = dict.fromkeys(parts, torch.zeros(count, dtype=torch.int64))
    batch._inc_dict["edge_index"] = nodes[:-1]
    return batch


def _to_data(graph: Graph, label: int) -> Data:
    """A copy of the graph. Integers become int64."""
    arrays = graph._asdict() | {"y": np.array([label])}
    return Data(**{name: _tensor(array) for name, array in arrays.items() if array is not None})


def _tensor(array: np.ndarray) -> Tensor:
    dtype = np.int64 if array.dtype.kind in "iu" else array.dtype
    return torch.from_numpy(array.astype(dtype, order="C"))
