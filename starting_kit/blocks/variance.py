"""How much several versions of a model disagree (Zhang, Wu, Xiong and Dai, 2021)."""

import numpy as np


def relative_variance(logits: np.ndarray) -> float:
    """The mean over x of E |f(x) - E f(x)|^2 / E |f(x)|^2, for logits by version, x and class."""
    variance = logits.var(axis=0).sum(axis=-1)
    energy = np.square(logits).mean(axis=0).sum(axis=-1)
    return float(np.mean(variance / np.where(energy > 0, energy, np.inf)))
