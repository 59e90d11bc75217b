"""The sets of an import of graph networks, given as PyTorch Geometric's `Data` objects."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.importing.examples import shuffled_examples
from tasks_data.importing.torch.data import TorchData
from tasks_data.importing.torch.datasets import ITEMS_READ_TWICE
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import DATASET_FOLDER
from tasks_data.storage.writing import write_examples

_STORED = ("x", "edge_index", "edge_attr", "y")


def holds_graphs(part: str, examples: Any) -> bool:
    """Whether its items are `Data` or (`Data`, label), or it is a pair of graphs and labels."""
    with as_input_error(f"The {part} set cannot be read"):
        for _ in range(2):
            is_indexed = hasattr(examples, "__getitem__") and hasattr(examples, "__len__")
            if not is_indexed or isinstance(examples, Mapping | np.ndarray | Tensor | str):
                return False
            if not len(examples) or _is_graph(examples := examples[0]):
                break
    return _is_graph(examples)


class GraphData(TorchData):
    """`parts` has train and perhaps test, each as shuffled `Graphs` and labels."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(data)
        train, *others = (graphs[0].describe() for graphs, _ in self.parts.values())
        if others and others[0] != train:
            raise InputError(f"The test set has {others[0]}, and the train set {train}.")
        self.dtype = "int32" if self.parts["train"][0].dtype == np.int32 else "float32"

    @property
    def has_scale(self) -> bool:
        return False

    def lines(self) -> Iterator[str]:
        for part, (graphs, _) in self.parts.items():
            yield (
                f"The {part} set has {len(graphs):,} graphs, with {len(graphs.x):,} nodes of "
                f"{self.shape[0]} features and {len(graphs.edges):,} directed edges in all."
            )

    def batch(self, inputs: Any, factor: float = 1) -> Any:
        # Imported late, since other imports do not need torch-geometric.
        from tasks_data.torch.graph_dataset import to_batch

        return to_batch(inputs)

    def require_accepted_by(self, model: nn.Module) -> None:
        with as_input_error("it fails on a batch of graphs"):
            model(self.sample())

    def write(self, folder: Path) -> None:
        for part, (graphs, labels) in self.parts.items():
            write_examples(folder, part, graphs, labels)
        write_input_kind(folder / DATASET_FOLDER, InputKind.GRAPHS)

    def _read_set(self, part: str, examples: Any) -> tuple[Any, np.ndarray]:
        if not holds_graphs(part, examples):
            raise InputError(f"The train set holds graphs, and the {part} set does not.")
        with as_input_error(f"The {part} set cannot be read"):
            if not _is_graph(examples[0]) and _is_graph(examples[0][len(examples[0]) - 1]):
                examples = list(zip(*examples, strict=True))
            pairs = [_read_item(part, examples, index) for index in range(len(examples))]
            _require_alike_and_repeatable(part, examples, [graph for graph, _ in pairs])
            labels = np.stack([label for _, label in pairs])
        order, labels = shuffled_examples(part, (np.arange(len(pairs))[:, None], labels))
        return Graphs.from_graphs(pairs[index][0] for index in order[:, 0]), labels


def _is_graph(item: Any) -> bool:
    """By its attributes, so that this does not import torch-geometric."""
    return hasattr(item, "edge_stores")


def _read_item(part: str, examples: Any, index: int) -> tuple[Graph, np.ndarray]:
    item = examples[index]
    data, label = (item, getattr(item, "y", None)) if _is_graph(item) else item
    try:
        graph = _to_graph(data)
        if label is None:
            raise ValueError("it has no label y")
        label = np.ravel(label.numpy(force=True) if isinstance(label, Tensor) else label)
        if label.size != 1:
            raise ValueError(f"its label has {label.size} values, and a task has one class a graph")
    except ValueError as error:
        raise InputError(f"The {part} set, graph {index}: {error}.") from error
    return graph, label


def _to_graph(data: Any) -> Graph:
    if hasattr(data, "node_types"):
        raise ValueError("it is heterogeneous, and a task's graphs have one type of node")
    if data.x is None:
        raise ValueError("it has no node features x. torch_geometric.transforms.Constant adds one")
    if others := [key for key, value in data if key not in _STORED and isinstance(value, Tensor)]:
        raise ValueError(
            f"a task keeps only {listing(_STORED)}, and it has {listing(others)}. Put what the "
            "models use into x or edge_attr, and delete the rest, as in `del data.pos`"
        )
    edge_index = np.empty((2, 0), np.int32) if data.edge_index is None else _array(data.edge_index)
    if edge_index.size and edge_index.dtype != np.int32:
        raise ValueError("its edge_index is not of integers")
    edge_attr = None if data.edge_attr is None else _array(data.edge_attr)
    graph = Graph(_array(data.x), edge_index.astype(np.int32, copy=False), edge_attr)
    graph.validate()
    return graph


def _array(tensor: Tensor) -> np.ndarray:
    """A copy, as float32 or int32."""
    tensor = tensor.to_dense()
    if tensor.is_floating_point():
        return tensor.float().numpy(force=True).copy()
    values = tensor.numpy(force=True)
    if not np.array_equal(narrow := values.astype(np.int32), values):
        raise ValueError("it has an integer that does not fit in 32 bits")
    return narrow


def _require_alike_and_repeatable(part: str, examples: Any, graphs: list[Graph]) -> None:
    for index, graph in enumerate(graphs):
        if (found := graph.describe()) != (first := graphs[0].describe()):
            raise InputError(f"The {part} set's item {index} is {found}, and its first {first}.")
    for index, graph in enumerate(graphs[:ITEMS_READ_TWICE]):
        again = _read_item(part, examples, index)[0]
        if not all(map(np.array_equal, map(np.asarray, graph), map(np.asarray, again))):
            raise InputError(
                f"The {part} set gives another graph each time that item {index} is read. "
                "Give it without random transforms."
            )
