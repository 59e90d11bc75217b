"""Latent geometry graphs: examples are the vertices, joined where their features are alike."""

import numpy as np

from starting_kit.blocks.geometry import flat, unit


def neighbour_graph(features: np.ndarray, neighbours: int, *, weighted: bool = False) -> np.ndarray:
    """The adjacency matrix A of edges from each example to its nearest others, by cosine.

    An edge weighs 1, or if `weighted` the cosine, clipped to [0, 1].
    """
    directions = unit(flat(features))
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -np.inf)
    is_edge = _largest_in_rows(cosines, min(neighbours, len(cosines) - 1))
    return np.where(is_edge, cosines.clip(0, 1), 0) if weighted else is_edge.astype(cosines.dtype)


def symmetrized(adjacency: np.ndarray) -> np.ndarray:
    """Makes a graph undirected: two vertices are joined if either has an edge to the other."""
    return np.maximum(adjacency, adjacency.T)


def laplacian(adjacency: np.ndarray) -> np.ndarray:
    """L = D - A, where D holds the sums of A's rows."""
    return np.diag(adjacency.sum(axis=1)) - adjacency


def normalized_laplacian(adjacency: np.ndarray) -> np.ndarray:
    """L = I - D^(-1/2) A D^(-1/2). A vertex with no edge has a row of zeros."""
    degrees = adjacency.sum(axis=1)
    scale = np.where(degrees > 0, degrees, np.inf) ** -0.5
    return scale[:, None] * laplacian(adjacency) * scale


def label_variation(laplacian: np.ndarray, labels: np.ndarray) -> float:
    """tr(Y^T L Y). The labels are classes, or the rows of Y."""
    signal = labels if labels.ndim == 2 else labels[:, None] == np.unique(labels)
    return float(np.sum(signal * (laplacian @ signal), dtype=float))


def _largest_in_rows(values: np.ndarray, count: int) -> np.ndarray:
    """Marks `count` values in each row. Of equal ones, the first are taken."""
    if not count:
        return np.zeros(values.shape, bool)
    least = np.partition(values, -count, axis=1)[:, -count, None]
    is_above, is_tied = values > least, values == least
    room = count - is_above.sum(axis=1, keepdims=True)
    return np.asarray(is_above | (is_tied & (is_tied.cumsum(axis=1, dtype=np.int32) <= room)))
