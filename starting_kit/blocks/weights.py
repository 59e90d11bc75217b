"""A model's weights: which are kernels, and how to change them for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf
import tf_keras as keras


def kernels(model: keras.layers.Layer) -> list[tf.Variable]:
    """The weights of convolutions and dense layers, without their biases."""
    return [weight for weight in model.weights if weight.name.endswith("kernel:0")]


@contextmanager
def restoring(model: keras.Model) -> Iterator[None]:
    """However the block ends, puts back the weights and batch normalization's statistics."""
    saved = [(weight, tf.identity(weight)) for weight in model.weights]
    try:
        yield
    finally:
        for weight, value in saved:
            weight.assign(value)
