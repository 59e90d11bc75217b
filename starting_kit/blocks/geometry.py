"""Examples as points in Euclidean space, whatever their shape."""

import numpy as np


def flat(points: np.ndarray) -> np.ndarray:
    return points.reshape(len(points), -1)


def norms(points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", flat(points), flat(points), dtype=float))


def unit(points: np.ndarray) -> np.ndarray:
    """Each point scaled to length 1. The origin stays where it is."""
    lengths = norms(points).astype(points.dtype)
    return (flat(points) / np.where(lengths > 0, lengths, 1)[:, None]).reshape(points.shape)


def random_directions(like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each point, a direction drawn uniformly from the unit sphere."""
    return unit(rng.standard_normal(like.shape, np.float32))


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The matrix of |a_i - b_j|."""
    centre = flat(a).mean(axis=0)  # Far from the origin, the squares below would cancel badly.
    a, b = flat(a) - centre, flat(b) - centre
    return np.sqrt(np.maximum(norms(a)[:, None] ** 2 + norms(b) ** 2 - 2 * (a @ b.T), 0))
