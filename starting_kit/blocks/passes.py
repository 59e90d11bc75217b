"""Forward and backward passes over any number of examples, in bounded memory.

They run eagerly: each model gets a fresh process, where tracing would cost more than it saves.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.samples import Examples

MAX_ACTIVATIONS = 2**25
MAX_BATCH_SIZE = 2048


def batch_size(model: keras.Model) -> int:
    """As many examples as keep all the layers' outputs within 128 MB."""
    activations = sum(math.prod(layer.output.shape[1:]) for layer in model.layers)
    return int(np.clip(MAX_ACTIVATIONS // activations, 1, MAX_BATCH_SIZE))


def batches(model: keras.Model, count: int) -> list[slice]:
    """Cuts `count` rows into batches that suit the model."""
    size = batch_size(model)
    return [slice(start, start + size) for start in range(0, count, size)]


def forward(model: keras.Model, inputs: np.ndarray) -> Any:
    """The model's output in inference mode: an array, or a list of them for a list of outputs."""
    outputs = [
        tf.nest.map_structure(np.asarray, model(inputs[rows], training=False))
        for rows in batches(model, len(inputs))
    ]
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *outputs)


def loss_gradients(
    model: keras.Model, examples: Examples, *, training: bool = False
) -> list[tf.Tensor]:
    """The gradient of the mean cross-entropy by each trainable weight.

    In training mode the examples are one batch, which moves batch normalization's statistics.
    """
    count, weights = len(examples.labels), model.trainable_weights
    total = [tf.zeros_like(weight) for weight in weights]
    for rows in [slice(None)] if training else batches(model, count):
        inputs, labels = examples.select(rows)
        with tf.GradientTape() as tape:
            logits = model(inputs, training=training)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits) / count
        total = [a + b for a, b in zip(total, tape.gradient(losses, weights), strict=True)]
    return total
