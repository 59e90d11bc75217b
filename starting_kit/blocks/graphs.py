"""Latent geometry graphs: examples are the vertices, joined where their features are alike."""

import numpy as np
import tensorflow as tf

from starting_kit.blocks.geometry import flat, unit


def neighbour_graph(features: np.ndarray, neighbours: int, *, weighted: bool = False) -> np.ndarray:
    """The adjacency matrix A of edges from each example to its nearest others, by cosine.

    An edge weighs 1, or if `weighted` the cosine, clipped to [0, 1].
    """
    directions = unit(flat(features))
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -np.inf)
    count = min(neighbours, len(cosines) - 1)
    rows = np.arange(len(cosines))[:, None]
    nearest = tf.math.top_k(cosines, count).indices.numpy()
    adjacency = np.zeros_like(cosines)
    adjacency[rows, nearest] = cosines[rows, nearest].clip(0, 1) if weighted else 1
    return adjacency


def symmetrized(adjacency: np.ndarray) -> np.ndarray:
    """Two vertices are joined if either chose the other."""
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
