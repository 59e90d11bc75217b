"""A bound on the VC dimension, a baseline of the 2020 competition.

mu = d + 2 d ln(22 d n^2) P

for d kernels that hold P parameters, and inputs of side n.
"""

import math

import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.weights import kernels


def complexity(model: keras.Model, dataset: tf.data.Dataset) -> float:
    sizes = [kernel.shape.num_elements() for kernel in kernels(model)]
    d, n = len(sizes), model.input.shape[1]
    return float(d + 2 * d * math.log(22 * d * n**2) * sum(sizes))
