"""Runs one config in Keras and in PyTorch. Importing it skips a test module without PyTorch."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from hypothesis import assume, currently_in_test_context

from tasks_data.models.model_config import Architecture
from tasks_data.tensorflow.model import build_model as build_in_keras
from tests.support.environments import require_torch
from tests.tasks_data.torch.configs import VOCABULARY, random_weights, write_model

torch = require_torch()

from tasks_data.torch.layouts import from_keras, to_keras  # noqa: E402
from tasks_data.torch.model import load_model  # noqa: E402

TOLERANCE = 1e-4
# Inputs and weights are near 1. A result far below that is what is left of terms that cancel.
LEAST_SCALE = 0.1
CORNERS = np.float32([0, 0, 0, 0.5, 1, -1, 2.5, -2.5, 6])


class Pair(NamedTuple):
    keras: Any
    torch: Any


def both_models(described):
    """With the same random weights, whose order and shapes come from Keras alone."""
    in_keras = build_in_keras(Architecture.model_validate(described))
    in_keras.set_weights(random_weights([(w.name, tuple(w.shape)) for w in in_keras.weights]))
    with TemporaryDirectory() as folder:
        files = write_model(Path(folder), described, in_keras.get_weights())
        return Pair(in_keras, load_model(files))


def random_batch(described, at_corners=False):
    """`at_corners` gives many equal values, and values at which activations have a corner."""
    rng, shape = np.random.default_rng(1), (3, *described["input_shape"])
    if described.get("input_dtype") == "int32":
        ids = rng.integers(VOCABULARY, size=shape, dtype=np.int32)
        ids[..., 0] = 1  # The mean over no steps is not a number.
        return ids
    return rng.choice(CORNERS, shape) if at_corners else rng.normal(size=shape).astype(np.float32)


def as_input(model, batch):
    tensor = from_keras(torch.from_numpy(batch), model.layouts[0])
    return tensor if tensor.is_floating_point() else tensor.long()


def assert_close(found, expected, what="values"):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape, what
    error = np.abs(found - expected).max() / max(np.abs(expected).max(), LEAST_SCALE)
    assert error <= TOLERANCE, what


def _needs_a_graph(layer):
    """Run eagerly on a processor, TensorFlow's max pooling has no gradient for channels-first
    images, and in three dimensions it gives the whole gradient to each of equal maxima.
    """
    is_first = layer.get("data_format") == "channels_first"
    kind = layer["layer_name"]
    return kind.startswith("MaxPool") and (is_first or kind.endswith("3D"))


def assert_same_network(described, at_corners=False):
    """Compares the outputs, and their gradients by the input and by each weight."""
    in_keras, model = both_models(described)
    batch = random_batch(described, at_corners)
    direction = np.random.default_rng(2).normal(size=(len(batch), *in_keras.output_shape[1:]))
    direction = direction.astype(np.float32)

    def differentiate(inputs):
        with tf.GradientTape() as tape:
            outputs = in_keras(inputs, tape=tape)
        by = [*in_keras.trainable_weights, *([inputs] if inputs.dtype.is_floating else [])]
        return outputs, tape.gradient(
            outputs, by, tf.constant(direction), unconnected_gradients="zero"
        )

    if any(map(_needs_a_graph, described["model_config"])):
        differentiate = tf.function(differentiate, autograph=False)
    outputs, expected = differentiate(tf.constant(batch))
    if currently_in_test_context():
        assume(np.isfinite(outputs).all())  # Drawn exponentials can overflow.

    x = as_input(model, batch)
    logits = model(x.requires_grad_(x.is_floating_point()))
    assert_close(logits.detach(), outputs, "outputs")
    assert [w.trainable for w in model.keras_weights] == [
        any(w is trained for trained in in_keras.trainable_weights) for w in in_keras.weights
    ]
    if logits.requires_grad:
        logits.backward(torch.from_numpy(direction))
    trained = [weight for weight in model.keras_weights if weight.trainable]
    found = {w.name: w.to_keras(model.get_parameter(w.name).grad) for w in trained}
    if x.is_floating_point():
        found["input"] = to_keras(x.grad, model.layouts[0])
    for (name, gradient), other in zip(found.items(), expected, strict=True):
        assert_close(gradient, tf.convert_to_tensor(other), f"gradient by {name}")
    return Pair(in_keras, model)
