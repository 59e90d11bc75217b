"""Student's t distribution. SciPy has it too, but would make `pgdl-kit` half as large again."""

import math
from functools import cache

import numpy as np

_COVERAGE = 0.95
_NODES = 32
_NEWTON_STEPS = 12


@cache
def critical_t(degrees: int) -> float:
    """The t for which P(|T| < t) is 95%. It is NaN without a degree of freedom.

    With T = √degrees · tan θ, the density of θ is proportional to cos(θ)^(degrees - 1). That
    falls from θ = 0, so Newton's steps from there approach the solution from below.
    """
    if degrees < 1:
        return math.nan
    scale = 2 * math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2))
    target = _COVERAGE * math.sqrt(math.pi) / scale
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    angle = 0.0
    for _ in range(_NEWTON_STEPS):
        area = angle / 2 * float(weights @ np.cos(angle * (nodes + 1) / 2) ** (degrees - 1))
        angle += (target - area) / math.cos(angle) ** (degrees - 1)
    return math.sqrt(degrees) * math.tan(angle)
