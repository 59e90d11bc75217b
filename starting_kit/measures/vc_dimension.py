"""A bound on the VC dimension, a baseline of the 2020 competition.

mu = d + 2 d ln(22 d n^2) P

for d kernels that hold P parameters, and inputs of side n: for texts their length, and for graphs
the number of a node's features.
"""

import math

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import input_shape
from starting_kit.blocks.weights import kernels


def complexity(model: Model, dataset: Dataset) -> float:
    sizes = [math.prod(kernel.shape) for kernel in kernels(model)]
    d, n = len(sizes), input_shape(model)[0]
    return float(d + 2 * d * math.log(22 * d * n**2) * sum(sizes))
