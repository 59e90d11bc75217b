"""A model's weights: which are kernels, and how to change them for a while."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

import tensorflow as tf
import tf_keras as keras


def kernels(model: keras.layers.Layer) -> list[tf.Variable]:
    """The weights of convolutions and dense layers, without their biases."""
    return [weight for weight in model.weights if weight.name.endswith("kernel:0")]


def restoring(model: keras.Model) -> AbstractContextManager[None]:
    """However the block ends, puts back the weights and batch normalization's statistics."""
    return restoring_variables(model.weights)


@contextmanager
def restoring_variables(variables: Iterable[tf.Variable]) -> Iterator[None]:
    """However the block ends, puts back these variables' values."""
    saved = [(variable, tf.identity(variable)) for variable in variables]
    try:
        yield
    finally:
        for variable, value in saved:
            variable.assign(value)
