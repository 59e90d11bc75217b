"""The squared path norm, a baseline of the 2020 competition.

mu = sum over paths to a logit of the product of the squared weights along the path

With every weight squared, that is the sum of the logits for an input of ones. An embedding
is a dense layer on one-hot tokens, so ones give the sum of its rows.
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.passes import forward
from starting_kit.blocks.weights import restoring


def complexity(model: keras.Model, dataset: tf.data.Dataset) -> float:
    with restoring(model):
        for w in model.trainable_weights:
            w.assign(tf.square(w))
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                _square_statistics(layer)
            if isinstance(layer, keras.layers.Embedding):
                rows = layer.embeddings
                rows.assign(tf.broadcast_to(tf.reduce_sum(rows, axis=0), rows.shape))
        ones = np.ones((1, *model.input.shape[1:]), np.float32)
        return float(forward(model, ones).sum(dtype=float))


def _square_statistics(layer: keras.layers.BatchNormalization) -> None:
    """The weights on its paths are the bias -mean and the factor 1 / sqrt(variance + epsilon)."""
    layer.moving_mean.assign(-tf.square(layer.moving_mean))
    layer.moving_variance.assign(tf.square(layer.moving_variance + layer.epsilon) - layer.epsilon)
