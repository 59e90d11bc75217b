"""Reads a dataset of graphs in the format of the TUDataset collection (Morris et al., 2020).

Line i of DS_graph_labels.txt is about graph i. Line i of DS_graph_indicator.txt, DS_node_labels.txt
and DS_node_attributes.txt is about node i. Each line of DS_A.txt is an edge between two nodes.
"""

from pathlib import Path

import numpy as np

from tasks_data.base.errors import InputError, listing
from tasks_data.readers.archives import is_clutter, open_folder
from tasks_data.readers.number_rows import NumberRows, read_number_rows
from tasks_data.storage.graphs import Graphs, starts
from tasks_data.training.sources import Source

MAX_NODE_LABELS = 10_000
MAX_DEGREE = 63
"""Nodes of a higher degree get the same feature as those of this one."""

_EDGES_SUFFIX = "_A.txt"
_MAX_DEPTH = 3


def read_tu(path: Path) -> Source:
    """Reads the one dataset in a folder or zip, as PyTorch Geometric's `read_tu_data` does.

    A node's features are its attributes and then its labels, one-hot. Without either they are its
    degree, one-hot. Loops and repeated edges are dropped, and the edges' own labels are not read.
    """
    with open_folder(path) as root:
        try:
            return _read(_find_edges(root))
        except InputError as error:
            raise InputError(str(error).replace(str(root), str(path))) from error


def _find_edges(root: Path) -> Path:
    for depth in range(_MAX_DEPTH + 1):
        candidates = sorted(root.glob("*/" * depth + "*" + _EDGES_SUFFIX))
        found = [p for p in candidates if not any(map(is_clutter, p.relative_to(root).parts))]
        if len(found) > 1:
            names = listing(path.relative_to(root) for path in found)
            raise InputError(f"{root} holds several datasets: {names}. Give the folder of one.")
        if found:
            return found[0]
    raise InputError(
        f"{root} holds no dataset in the TU format, which has NAME_A.txt, NAME_graph_indicator.txt "
        f"and NAME_graph_labels.txt. It holds {listing(sorted(p.name for p in root.iterdir()))}."
    )


def _read(edges_file: Path) -> Source:
    def beside(part: str) -> Path:
        return edges_file.with_name(f"{edges_file.name.removesuffix(_EDGES_SUFFIX)}_{part}.txt")

    labels = read_number_rows(beside("graph_labels"))
    names, classes = np.unique(labels.whole(1)[:, 0], return_inverse=True)
    indicator = read_number_rows(beside("graph_indicator"))
    graph_of = _graph_of_each_node(indicator, labels)
    # The files need not list a graph's nodes together. `place` is a node's row once they are.
    order = np.argsort(graph_of, kind="stable")
    place = np.argsort(order)
    edges = _without_loops_and_repeats(place[_edges(edges_file, graph_of)], len(place))

    features = []
    if (path := beside("node_attributes")).exists():
        features.append(_read_nodes(path, indicator).values[order])
    if (path := beside("node_labels")).exists():
        features += [part[order] for part in _one_hot_labels(_read_nodes(path, indicator))]
    if not features:
        features.append(
            _one_hot(np.bincount(edges[:, 0], minlength=len(place)).clip(0, MAX_DEGREE))
        )

    node_starts, graph_of_edge = starts(np.bincount(graph_of)), graph_of[order][edges[:, 0]]
    graphs = Graphs(
        x=np.concatenate(features, axis=1, dtype=np.float32),
        edges=(edges - node_starts[graph_of_edge, None]).astype(np.int32),
        node_starts=node_starts,
        edge_starts=starts(np.bincount(graph_of_edge, minlength=len(classes))),
    )
    return Source(graphs, classes, tuple(map(str, names)))


def _graph_of_each_node(indicator: NumberRows, labels: NumberRows) -> np.ndarray:
    """Graphs are numbered from 0 here, and each has a node."""
    graph_of, count = indicator.whole(1)[:, 0] - 1, len(labels.values)
    indicator.require(
        (graph_of >= 0) & (graph_of < count),
        f"expected a graph from 1 to {count}, as {labels.path.name} has that many labels",
    )
    labels.require(
        np.bincount(graph_of, minlength=count) > 0,
        f"this label's graph has no nodes in {indicator.path.name}",
    )
    return graph_of


def _edges(path: Path, graph_of: np.ndarray) -> np.ndarray:
    """(edges, 2), with the nodes numbered from 0."""
    rows = read_number_rows(path)
    edges = rows.whole(2) - 1
    rows.require(
        (edges >= 0) & (edges < len(graph_of)), f"expected nodes from 1 to {len(graph_of)}"
    )
    rows.require(graph_of[edges[:, 0]] == graph_of[edges[:, 1]], "the edge joins two graphs")
    return edges


def _without_loops_and_repeats(edges: np.ndarray, nodes: int) -> np.ndarray:
    """The other edges, sorted."""
    sources, targets = edges[edges[:, 0] != edges[:, 1]].T
    return np.stack(np.divmod(np.unique(sources * nodes + targets), nodes), axis=1)


def _read_nodes(path: Path, indicator: NumberRows) -> NumberRows:
    rows = read_number_rows(path)
    if len(rows.values) != len(indicator.values):
        raise InputError(
            f"{path} has {len(rows.values):,} lines, and {indicator.path.name} has "
            f"{len(indicator.values):,}. Each needs one for each node."
        )
    return rows


def _one_hot_labels(rows: NumberRows) -> list[np.ndarray]:
    """For each column, a feature for each number from its lowest to its highest."""
    labels = rows.whole()
    labels -= labels.min(axis=0)
    rows.require(
        labels < MAX_NODE_LABELS,
        f"node labels are made one-hot, so they must lie within {MAX_NODE_LABELS:,} of the lowest",
    )
    return [_one_hot(column) for column in labels.T]


def _one_hot(values: np.ndarray) -> np.ndarray:
    return values[:, None] == np.arange(values.max() + 1)
