"""The squared distance that training travelled, a baseline of the 2020 competition.

mu = sum over trainable weights w of (w - w_initial)^2
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras


def complexity(model: keras.Model, dataset: tf.data.Dataset) -> float:
    if not hasattr(model, "initial_weights"):
        raise ValueError("distance_from_init needs initial weights, and this task has none.")
    pairs = zip(model.weights, model.initial_weights, strict=True)
    return float(
        sum(np.square(w.numpy() - w0, dtype=float).sum() for w, w0 in pairs if w.trainable)
    )
