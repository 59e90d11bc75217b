"""The share of high frequencies in the logits around the data (after Zhang, Xiong and Wu, 2021).

mu = sum over k > cutoff of A_k / sum over k of A_k
A_k = mean over examples x and classes c of |sum_n f_c(x + t_n v_x) exp(-2 pi i n k / N)|^2

v_x is a random unit direction, and t_n are N `points` from -h to h. The authors plot A_k; the one
number is ours. It first subtracts the line through each curve's end points, since the jump from one
end to the other would otherwise fill every frequency.
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.geometry import random_directions
from starting_kit.blocks.layers import past_embedding
from starting_kit.blocks.passes import batch_size, forward
from starting_kit.blocks.samples import sample

ROUNDING_ENERGY = 1e-6
"""Up to this, the logits are straight lines, and their spectrum is that of rounding errors."""


def complexity(
    model: keras.Model,
    dataset: tf.data.Dataset,
    *,
    cutoff: int = 4,
    samples: int = 500,
    points: int = 128,
    h: float = 0.5,
    seed: int = 0,
) -> float:
    rng = np.random.default_rng(seed)
    model, dataset = past_embedding(model, dataset)
    curves = logits_along_lines(model, sample(dataset, samples, rng).inputs, points, h, rng)
    a = energies(curves - np.linspace(curves[:, 0], curves[:, -1], points, axis=1))
    return float(a[cutoff + 1 :].sum() / a.sum()) if a.sum() > ROUNDING_ENERGY else 0.0


def logits_along_lines(
    model: keras.Model, inputs: np.ndarray, points: int, h: float, rng: np.random.Generator
) -> np.ndarray:
    """f_c(x + t_n v_x), indexed by x, n and c."""
    directions = random_directions(inputs, rng)
    t = np.linspace(-h, h, points, dtype=np.float32)
    step = max(1, batch_size(model) // points)
    logits = []
    for start in range(0, len(inputs), step):
        x, v = inputs[start : start + step], directions[start : start + step]
        lines = x[:, None] + np.einsum("n,x...->xn...", t, v)
        logits.append(forward(model, lines.reshape(-1, *inputs.shape[1:])))
    return np.concatenate(logits, dtype=float).reshape(len(inputs), points, -1)


def energies(curves: np.ndarray) -> np.ndarray:
    """A_k, for k from 0 to N / 2."""
    return np.asarray(np.mean(np.abs(np.fft.rfft(curves, axis=1)) ** 2, axis=(0, 2)))
