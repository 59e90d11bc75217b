"""The spectrally normalized margin bound (Neyshabur et al., 2017), a 2020 baseline.

mu = prod_i |W_i|_2^2 * sum_i (|W_i|_F^2 / |W_i|_2^2) / gamma^2

W_i is a kernel, as a matrix with one column for each output channel. gamma is a low percentile of
the output margins, or `min_margin` for a model that gets more examples wrong than that.
"""

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import require_feed_forward
from starting_kit.blocks.margins import output_margins
from starting_kit.blocks.samples import sample
from starting_kit.blocks.weights import kernels


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    percentile: float = 10,
    min_margin: float = 1e-6,
    samples: int = 1000,
    seed: int = 0,
) -> float:
    require_feed_forward(model, "spectral_norm_margin")
    matrices = [w.numpy().reshape(-1, w.shape[-1]).astype(float) for w in kernels(model)]
    spectral = np.array([np.linalg.norm(w, 2) ** 2 for w in matrices])
    frobenius = np.array([np.linalg.norm(w) ** 2 for w in matrices])
    if not spectral.all():
        return 0.0
    margins = output_margins(model, sample(dataset, samples, np.random.default_rng(seed)))
    gamma = max(float(np.percentile(margins, percentile)), min_margin)
    return float(spectral.prod() * (frobenius / spectral).sum() / gamma**2)
