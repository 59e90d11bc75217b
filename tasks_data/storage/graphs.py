"""Graphs as NumPy arrays: one graph, and many laid end to end without padding."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, overload

import numpy as np


class Graph(NamedTuple):
    """One graph, with PyTorch Geometric's names.

    `x` is (nodes, features), and `edge_attr` has a row for each edge or is None. Each is float32
    or int32. `edge_index` is (2, edges) of int32, and lists an undirected edge in both directions.
    """

    x: np.ndarray
    edge_index: np.ndarray
    edge_attr: np.ndarray | None = None

    def describe(self) -> str:
        """What all graphs of a dataset have in common: the number and type of their features."""
        nodes = f"a graph with {self.x.shape[1]} {self.x.dtype} features a node"
        if self.edge_attr is None:
            return nodes
        return f"{nodes} and {self.edge_attr.dtype}{list(self.edge_attr.shape[1:])} an edge"

    def validate(self) -> None:
        """Raises ValueError, with a clause about "it", unless a network can take this graph."""
        x, edge_index, edge_attr = self
        if x.ndim != 2 or not x.shape[1]:
            raise ValueError(f"its node features have the shape {x.shape}, not (nodes, features)")
        if not len(x):
            raise ValueError("it has no nodes")
        if edge_index.ndim != 2 or len(edge_index) != 2:
            raise ValueError(f"its edge_index has the shape {edge_index.shape}, not (2, edges)")
        for node in (edge_index.min(initial=0), edge_index.max(initial=0)):
            if not 0 <= node < len(x):
                raise ValueError(f"an edge names node {node}, but its nodes are 0 to {len(x) - 1}")
        edges = edge_index.shape[1]
        if edge_attr is not None and edge_attr.shape[:1] != (edges,):
            raise ValueError(f"its edge_attr has the shape {edge_attr.shape}, for {edges} edges")
        for owner, features in (("a node", x), ("an edge", edge_attr)):
            if features is not None and not np.isfinite(features).all():
                raise ValueError(f"{owner} has a feature that is not finite")


@dataclass(frozen=True, eq=False)
class Graphs:
    """Graphs in flat arrays. An integer gives a `Graph`; a slice or an array gives a copy of some.

    Graph i has the rows `node_starts[i]` to `node_starts[i + 1]` of `x`, and likewise those of
    `edges` and `edge_attr`. `edges` is (edges, 2), and numbers the nodes of each graph from 0.
    """

    x: np.ndarray
    edges: np.ndarray
    node_starts: np.ndarray
    edge_starts: np.ndarray
    edge_attr: np.ndarray | None = None

    @classmethod
    def from_graphs(cls, graphs: Iterable[Graph]) -> Self:
        """From one or more graphs with the same features."""
        nodes, edges, attributes = zip(*graphs, strict=True)
        return cls(
            np.concatenate(nodes),
            np.concatenate([edge_index.T for edge_index in edges], dtype=np.int32),
            starts([len(x) for x in nodes]),
            starts([edge_index.shape[1] for edge_index in edges]),
            None if attributes[0] is None else np.concatenate(attributes),
        )

    @property
    def shape(self) -> tuple[int, int]:
        """(graphs, node features), so that `shape[1:]` is a model's `input_shape`."""
        return len(self), self.x.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.x.dtype

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays by their field's name, without an `edge_attr` of None."""
        return {name: array for name, array in vars(self).items() if array is not None}

    def __len__(self) -> int:
        return len(self.node_starts) - 1

    def __iter__(self) -> Iterator[Graph]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Graph: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray | list[int]) -> "Graphs": ...

    def __getitem__(self, index: Any) -> "Graph | Graphs":
        if isinstance(index, slice) or np.ndim(index) == 1:
            nodes, node_starts = _select(self.node_starts, index)
            edges, edge_starts = _select(self.edge_starts, index)
            edge_attr = None if self.edge_attr is None else self.edge_attr.take(edges, 0)
            x = self.x.take(nodes, 0)
            return Graphs(x, self.edges.take(edges, 0), node_starts, edge_starts, edge_attr)
        index = operator.index(index)
        own_nodes = slice(self.node_starts[:-1][index], self.node_starts[1:][index])
        own_edges = slice(self.edge_starts[:-1][index], self.edge_starts[1:][index])
        edge_attr = None if self.edge_attr is None else self.edge_attr[own_edges]
        return Graph(self.x[own_nodes], self.edges[own_edges].T, edge_attr)


def starts(counts: Any) -> np.ndarray:
    """Where each of some consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _select(run_starts: np.ndarray, index: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the chosen runs, and the runs' starts among those rows."""
    first = run_starts[:-1][index]
    counts = run_starts[1:][index] - first
    new_starts = starts(counts)
    return np.arange(new_starts[-1]) + np.repeat(first - new_starts[:-1], counts), new_starts
