"""The squared norm of the weights, a baseline of the 2020 competition.

mu = sum over trainable weights w of w^2
"""

from typing import Any

import numpy as np


def complexity(model: Any, dataset: Any) -> float:
    return float(sum(np.square(w.numpy(), dtype=float).sum() for w in model.trainable_weights))
