"""The winner of 2020, by team Interpex (Jiang et al., 2021, section 3.1).

mu = davies_bouldin * label_mixup
"""

import tensorflow as tf
import tf_keras as keras

from starting_kit.measures import davies_bouldin, label_mixup


def complexity(model: keras.Model, dataset: tf.data.Dataset, *, seed: int = 0) -> float:
    inconsistency = davies_bouldin.complexity(model, dataset, seed=seed)
    return inconsistency * label_mixup.complexity(model, dataset, seed=seed)
