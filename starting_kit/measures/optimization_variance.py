"""How much the logits depend on which batch comes next (Zhang, Wu, Xiong and Dai, 2021).

mu = mean over examples x of E_B |f_B(x) - E_B f_B(x)|^2 / E_B |f_B(x)|^2

f_B is the model after one step on the batch B. A finished model has no optimizer, so the step is
plain gradient descent. It is taken in training mode: dropout draws from TensorFlow's global seed.
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.passes import forward, loss_gradients
from starting_kit.blocks.samples import sample, several_samples
from starting_kit.blocks.variance import relative_variance
from starting_kit.blocks.weights import restoring


def complexity(
    model: keras.Model,
    dataset: tf.data.Dataset,
    *,
    batches: int = 10,
    batch_size: int = 128,
    learning_rate: float = 0.001,
    samples: int = 1000,
    seed: int = 0,
) -> float:
    rng = np.random.default_rng(seed)
    inputs = sample(dataset, samples, rng).inputs
    logits = []
    for batch in several_samples(dataset, batches, batch_size, rng):
        with restoring(model):
            gradients = loss_gradients(model, batch, training=True)
            for w, gradient in zip(model.trainable_weights, gradients, strict=True):
                w.assign_sub(learning_rate * gradient)
            logits.append(forward(model, inputs))
    return relative_variance(np.array(logits, float))
