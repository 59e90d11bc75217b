"""The squared path norm, a baseline of the 2020 competition.

mu = sum over paths to a logit of the product of the squared weights along the path

With every weight squared, that is the sum of the logits for an input of ones. An embedding
is a dense layer on one-hot tokens, so ones give the sum of its rows.
"""

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model, UnsupportedModelError
from starting_kit.blocks.layers import input_shape, require_feed_forward, traits
from starting_kit.blocks.passes import forward
from starting_kit.blocks.weights import batch_statistics, embeddings, restoring, trainable_weights


def complexity(model: Model, dataset: Dataset) -> float:
    require_feed_forward(model, "path_norm")
    if traits(model).takes_graphs:
        raise UnsupportedModelError("path_norm needs fixed paths, and here each graph has its own.")
    if traits(model).normalizes_each_example:
        raise UnsupportedModelError(
            "path_norm needs outputs that grow with the weights, and this model rescales each "
            "example, as layer normalization or a softmax does."
        )
    with restoring(model):
        for w in trainable_weights(model):
            w.assign(np.square(w.numpy()))
        # Batch normalization applies the bias -mean and the factor 1 / sqrt(variance + epsilon).
        for mean, variance, epsilon in batch_statistics(model):
            mean.assign(-np.square(mean.numpy()))
            variance.assign(np.square(variance.numpy() + epsilon) - epsilon)
        for table in embeddings(model):
            table.assign(np.broadcast_to(table.numpy().sum(axis=0, dtype=float), table.shape))
        ones = np.ones((1, *input_shape(model)), np.float32)
        return float(forward(model, ones).sum(dtype=float))
