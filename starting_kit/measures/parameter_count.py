"""The number of parameters, a baseline of the 2020 competition.

mu = the number of trainable weights
"""

import tensorflow as tf
import tf_keras as keras


def complexity(model: keras.Model, dataset: tf.data.Dataset) -> float:
    return float(sum(w.shape.num_elements() for w in model.trainable_weights))
