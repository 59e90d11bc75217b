"""Graphs decoded into flat .npy files, which every sandbox maps without a copy."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

import numpy as np

from tasks_data.storage.graphs import Graph, Graphs, starts
from tasks_data.storage.npy_rows import row_writer

_FILES = {field.name: f"graph_{field.name}.npy" for field in fields(Graphs)}


def write_graphs(folder: Path, examples: Iterable[tuple[Graph, int]]) -> list[int]:
    """Streams the graphs into `folder`, holding one at a time, and returns their labels."""
    labels, node_counts, edge_counts = [], [], []
    files: dict[str, Callable[[np.ndarray], None]] = {}
    with ExitStack() as stack:
        for graph, label in examples:
            parts = {"x": graph.x, "edges": graph.edge_index.T, "edge_attr": graph.edge_attr}
            for name, rows in parts.items():
                if rows is not None:
                    if name not in files:
                        files[name] = stack.enter_context(row_writer(folder / _FILES[name]))
                    files[name](rows)
            labels.append(label)
            node_counts.append(len(graph.x))
            edge_counts.append(graph.edge_index.shape[1])
    np.save(folder / _FILES["node_starts"], starts(node_counts))
    np.save(folder / _FILES["edge_starts"], starts(edge_counts))
    return labels


def map_graphs(folder: Path) -> Graphs:
    """Memory-maps the graphs, read-only."""
    paths = {name: folder / file for name, file in _FILES.items()}
    if not paths["edge_attr"].exists():
        del paths["edge_attr"]
    return Graphs(
        **{name: np.asarray(np.load(path, mmap_mode="r")) for name, path in paths.items()}
    )
