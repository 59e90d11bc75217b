"""The spectrum of a model's logits along lines through examples (Zhang, Xiong and Wu, 2021).

Curves are indexed by example x, point n and class c.
"""

import numpy as np

from starting_kit.blocks.adapter import Inputs, Model, UnsupportedModelError
from starting_kit.blocks.inputs import moved, unit_directions
from starting_kit.blocks.layers import takes_tokens
from starting_kit.blocks.passes import batch_size, forward

ROUNDING_ENERGY = 1e-6
"""Up to this, the logits are straight lines, and their spectrum is that of rounding errors."""


def logits_along_lines(
    model: Model, inputs: Inputs, points: int, h: float, rng: np.random.Generator
) -> np.ndarray:
    """f_c(x + t_n v_x), for a random unit direction v_x and `points` values t_n from -h to h."""
    if takes_tokens(model):
        raise UnsupportedModelError("A line needs inputs that are real numbers, and these are ids.")
    directions = unit_directions(inputs, rng)
    t = np.linspace(-h, h, points, dtype=np.float32)
    step = max(1, batch_size(model) // points)
    logits = []
    for start in range(0, len(inputs), step):
        rows = np.arange(start, min(start + step, len(inputs))).repeat(points)
        lines = moved(inputs[rows], directions[rows], np.tile(t, len(rows) // points))
        logits.append(forward(model, lines))
    return np.concatenate(logits, dtype=float).reshape(len(inputs), points, -1)


def energies(curves: np.ndarray) -> np.ndarray:
    """A_k, the mean squared Fourier magnitude, for k from 0 to half the number of points."""
    return np.asarray(np.mean(np.abs(np.fft.rfft(curves, axis=1)) ** 2, axis=(0, 2)))


def high_frequency_share(curves: np.ndarray, cutoff: int) -> float:
    """The share of the energy above `cutoff` cycles, without the line through each curve's ends.

    The jump from one end to the other would otherwise fill every frequency.
    """
    a = energies(curves - np.linspace(curves[:, 0], curves[:, -1], curves.shape[1], axis=1))
    return float(a[cutoff + 1 :].sum() / a.sum()) if a.sum() > ROUNDING_ENERGY else 0.0
