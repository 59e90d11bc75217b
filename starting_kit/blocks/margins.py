"""How far examples lie from the decision boundary. A misclassified one has a negative margin."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.geometry import norms
from starting_kit.blocks.layers import probe
from starting_kit.blocks.passes import batches, forward
from starting_kit.blocks.samples import Examples


def output_margins(model: keras.Model, examples: Examples) -> np.ndarray:
    """f(x)[y] - max over j != y of f(x)[j]."""
    return np.asarray(_margins(forward(model, examples.inputs), examples.labels))


def boundary_distances(model: keras.Model, examples: Examples, features: tf.Tensor) -> np.ndarray:
    """The output margin over the norm of its gradient by `features`, or 0 where that vanishes.

    To first order, it is the distance to the boundary in the space of those features.
    """
    both = probe(model, [features, model.output])
    found = []
    for rows in batches(model, len(examples.labels)):
        inputs, labels = examples.select(rows)
        with tf.GradientTape() as tape:
            tape.watch(watched := tf.constant(inputs, tf.float32))
            activations, logits = both(watched, training=False)
            margins = _margins(logits, labels)
        slopes = norms(tape.gradient(margins, activations).numpy())
        found.append(margins.numpy() / np.where(slopes > 0, slopes, np.inf))
    return np.concatenate(found)


def normalized_margin(
    model: keras.Model, examples: Examples, features: tf.Tensor, trim: float
) -> float:
    """The mean distance to the boundary, in units of the features' spread, or 0 if they have none.

    The spread is the root of their mean variance, less the share `trim` of them at either end.
    """
    variances = np.sort(_variances(probe(model, features), examples.inputs), axis=None)
    cut = int(trim * variances.size)
    spread = np.sqrt(variances[cut : variances.size - cut].mean())
    return float(boundary_distances(model, examples, features).mean() / spread) if spread else 0.0


def _margins(logits: tf.Tensor, labels: np.ndarray) -> tf.Tensor:
    is_true = labels[:, None] == np.arange(logits.shape[1])
    best_other = tf.reduce_max(tf.where(is_true, -np.inf, logits), axis=1)
    return tf.reduce_sum(tf.where(is_true, logits, 0.0), axis=1) - best_other


def _variances(model: keras.Model, inputs: np.ndarray) -> np.ndarray:
    """Of each output. Sums are taken about one example, so a constant gives exactly 0."""
    origin = forward(model, inputs[:1])
    mean = mean_square = np.zeros(())
    for rows in batches(model, len(inputs)):
        offsets = forward(model, inputs[rows]) - origin
        mean = mean + offsets.sum(axis=0, dtype=float) / len(inputs)
        mean_square = mean_square + np.square(offsets).sum(axis=0, dtype=float) / len(inputs)
    return np.asarray(mean_square - mean**2)
