"""Builds a task's model in Keras 2, with the extras that 2020 submissions use."""

from functools import cache
from typing import Any

import tf_keras as keras

from tasks_data.errors import TaskError
from tasks_data.layout import ModelFiles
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
    architecture = read_architecture(files.config)
    try:
        model = build_model(architecture)
    except (TypeError, ValueError) as error:
        raise TaskError(f"Keras cannot build {files.config.name}: {error}") from error
    weights = read_weights(files.weights)
    expected = [tuple(variable.shape) for variable in model.weights]
    if (found := [array.shape for array in weights]) != expected:
        raise TaskError(f"{files.weights.name} has the shapes {found}; the model has {expected}.")
    model.set_weights(weights)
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
