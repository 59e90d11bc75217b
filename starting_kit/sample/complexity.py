"""A sample submission: how unsure the model becomes when its inputs are disturbed.

Change it, zip it with any files that it needs, and upload the zip.
"""

import tensorflow as tf

from starting_kit.blocks.layers import past_embedding


def complexity(model: tf.keras.Model, dataset: tf.data.Dataset) -> float:
    """Returns one number for one trained model; larger predicts a larger generalization gap.

    `model` gives logits. `dataset` is its training set: unbatched (input, label) pairs.
    """
    model, dataset = past_embedding(model, dataset)  # For text: disturb the tokens' vectors.
    losses = []
    for inputs, labels in dataset.batch(256).take(4):
        noise = tf.random.normal(tf.shape(inputs), stddev=0.5 * tf.math.reduce_std(inputs))
        logits = model(inputs + noise)
        losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    return float(tf.reduce_mean(tf.concat(losses, axis=0)))
