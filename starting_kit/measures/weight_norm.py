"""The squared norm of the weights, a baseline of the 2020 competition.

mu = sum over trainable weights w of w^2
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras


def complexity(model: keras.Model, dataset: tf.data.Dataset) -> float:
    return float(sum(np.square(w.numpy(), dtype=float).sum() for w in model.trainable_weights))
