"""The module of this name that submissions could import in 2020."""

from typing import Any

import tensorflow as tf


@tf.function
def get_jacobian(model: Any, inputs: Any) -> dict[int, Any]:
    """For each layer's index, the batch Jacobian of the logits by that layer's input."""
    with tf.GradientTape(persistent=True) as tape:
        logits = model(inputs, tape=tape)
    seen = [layer._last_seen_input for layer in model.layers]
    return {index: tape.batch_jacobian(logits, tensor) for index, tensor in enumerate(seen)}
