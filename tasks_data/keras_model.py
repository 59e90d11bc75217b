"""Builds a task's model in Keras 2, with the extras that 2020 submissions use."""

from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

import tensorflow as tf
import tf_keras as keras

from tasks_data.errors import TaskError
from tasks_data.layout import CONFIG_FILE, WEIGHTS_FILE, ModelFiles
from tasks_data.model_config import Architecture, read_architecture
from tasks_data.weights import read_weights


class Sequential(keras.Sequential):
    """`model(x, tape=tape)` makes the tape watch `x`."""

    def __call__(self, inputs: Any, tape: Any = None, *args: Any, **kwargs: Any) -> Any:
        if tape:
            tape.watch(inputs)
        return super().__call__(inputs, *args, **kwargs)


def build_model(architecture: Architecture) -> Sequential:
    """An untrained model."""
    layers = [_recording(layer.layer_name)(**layer.arguments) for layer in architecture.layers]
    model = Sequential(layers)
    model.build([None, *architecture.input_shape])
    return model


def load_model(files: ModelFiles) -> Sequential:
    """The trained model. It has `initial_weights` only where the task provides them."""
    architecture, arrays = read_architecture(files.config), deque(read_weights(files.weights))

    # Each variable starts from the file's next array; drawing random ones first takes longer.
    def from_file(create: Callable[..., Any], **options: Any) -> Any:
        if callable(options["initial_value"]):  # a layer's weight, not one of Keras's counters
            needed = tuple(options["initial_value"].args[0])
            if not arrays or arrays[0].shape != needed:
                found = f"the shape {arrays[0].shape}" if arrays else "nothing"
                raise TaskError(f"{WEIGHTS_FILE} has {found} where the model needs {needed}.")
            options["initial_value"] = arrays.popleft()
        return create(**options)

    try:
        with tf.variable_creator_scope(from_file):
            model = build_model(architecture)
    except (TypeError, ValueError) as error:
        raise TaskError(f"Keras cannot build {CONFIG_FILE}: {error}") from error
    if arrays:
        raise TaskError(f"{WEIGHTS_FILE} has {len(arrays)} more arrays than the model.")
    if files.initial_weights:
        # Past Keras's attribute tracking, which would wrap the list.
        object.__setattr__(model, "initial_weights", read_weights(files.initial_weights))
    return model


@cache
def _recording(name: str) -> type:
    """The Keras layer of this name, keeping its latest input in `_last_seen_input`."""
    base = getattr(keras.layers, name)

    def call(self: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        object.__setattr__(self, "_last_seen_input", inputs)
        return base.__call__(self, inputs, *args, **kwargs)

    return type(base.__name__, (base,), {"__call__": call, "__module__": __name__})
