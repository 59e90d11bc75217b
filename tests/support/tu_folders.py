"""A small dataset of graphs in the TU format."""

import numpy as np


def write_tu(folder, count=40):
    """Paths have the label -1, and rings the label 1. Nodes have random labels from 3 to 5."""
    rng, first = np.random.default_rng(0), 1
    lines = {"A": [], "graph_indicator": [], "graph_labels": [], "node_labels": []}
    for graph in range(count):
        size, is_ring = int(rng.integers(3, 9)), graph % 2
        for node in range(size - 1 + is_ring):
            a, b = first + node, first + (node + 1) % size
            lines["A"] += [f"{a}, {b}", f"{b}, {a}"]
        lines["graph_indicator"] += [graph + 1] * size
        lines["graph_labels"].append(1 if is_ring else -1)
        lines["node_labels"] += rng.integers(3, 6, size).tolist()
        first += size
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in lines.items():
        (folder / f"RINGS_{part}.txt").write_text("".join(f"{row}\n" for row in rows))
    return folder
