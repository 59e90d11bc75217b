"""The virtual adversarial perturbation (Miyato et al., 2018), which needs no labels."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.geometry import random_directions, unit
from starting_kit.blocks.passes import batches, forward


def virtual_adversarial(
    model: keras.Model, inputs: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Moves each input by `radius`, in the direction that most changes the model's prediction.

    That is the gradient of KL(p(x) || p(x + r)) at a random r, a tenth as long as the step.
    """
    nearby = inputs + np.float32(radius / 10) * random_directions(inputs, rng)
    predictions = tf.nn.softmax(forward(model, inputs))
    gradients = []
    for rows in batches(model, len(inputs)):
        with tf.GradientTape() as tape:
            tape.watch(watched := tf.constant(nearby[rows]))
            logits = model(watched, training=False)
            divergences = tf.nn.softmax_cross_entropy_with_logits(predictions[rows], logits)
        gradients.append(tape.gradient(divergences, watched))
    return inputs + np.float32(radius) * unit(np.concatenate(gradients))
