"""Builds a task's model in Keras 2, with the extras that 2020 submissions use."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tasks_data.base.errors import TaskError, as_input_error
from tasks_data.models.model_config import INPUT, Architecture, read_architecture
from tasks_data.storage.layout import CONFIG_FILE, WEIGHTS_FILE, ModelFiles
from tasks_data.storage.weights import map_weights, read_weights
from tasks_data.tensorflow.layers import call_layer, create_layer


class Sequential(keras.Sequential):
    """A chain of layers, on which `model(x, tape=tape)` makes the tape watch `x`."""

    def __call__(self, inputs: Any, tape: Any = None, *args: Any, **kwargs: Any) -> Any:
        _watch(tape, inputs)
        return super().__call__(inputs, *args, **kwargs)


class Functional(keras.Model):
    """A graph of layers that takes `tape` as `Sequential` does. Its first layer is the input."""

    def __call__(self, inputs: Any, tape: Any = None, *args: Any, **kwargs: Any) -> Any:
        _watch(tape, inputs)
        object.__setattr__(self.layers[0], "_last_seen_input", inputs)
        return super().__call__(inputs, *args, **kwargs)


def build_model(architecture: Architecture) -> Sequential | Functional:
    """An untrained model."""
    layers = [create_layer(entry) for entry in architecture.layers]
    shape, dtype = architecture.input_shape, architecture.input_dtype
    if architecture.is_graph:
        tensors = [keras.Input(shape, dtype=dtype, name=INPUT)]
        entries = zip(layers, architecture.layers, architecture.sources(), strict=True)
        for layer, entry, sources in entries:
            tensors.append(call_layer(layer, entry, [tensors[source] for source in sources]))
        return Functional(tensors[0], tensors[-1])
    # Keras would take the shape from a first layer that has its own idea of it, as Embedding does.
    if dtype != "float32" or hasattr(layers[0], "_batch_input_shape"):
        layers.insert(0, keras.Input(shape, dtype=dtype))
    model = Sequential(layers)
    model.build([None, *shape])
    return model


def load_model(files: ModelFiles, *, are_files_fixed: bool = False) -> Sequential | Functional:
    """The trained model. It has `initial_weights` only where the task provides them.

    If the files will not change, those are mapped, and cost nothing until they are used.
    """
    architecture, arrays = read_architecture(files.config), deque(read_weights(files.weights))
    # The order of a graph's weights is known only once it is built.
    placeholders = {array.shape: array for array in arrays} if architecture.is_graph else {}

    def take(needed: tuple[int, ...]) -> np.ndarray:
        if not arrays or arrays[0].shape != needed:
            found = f"the shape {arrays[0].shape}" if arrays else "nothing"
            raise TaskError(f"{WEIGHTS_FILE} has {found} where the model needs {needed}.")
        return arrays.popleft()

    # Each variable starts from the file's next array; drawing random ones first takes longer.
    def from_file(create: Callable[..., Any], **options: Any) -> Any:
        if callable(options["initial_value"]):  # a layer's weight, not one of Keras's counters
            needed = tuple(options["initial_value"].args[0])
            array = placeholders[needed] if needed in placeholders else take(needed)
            options["initial_value"] = _without_copy(array, options["dtype"])
        return create(**options)

    with as_input_error(f"Keras cannot build {CONFIG_FILE}"), tf.variable_creator_scope(from_file):
        model = build_model(architecture)
    if architecture.is_graph:
        for weight in model.weights:
            weight.assign(_without_copy(take(tuple(weight.shape)), weight.dtype))
    if arrays:
        raise TaskError(f"{WEIGHTS_FILE} has {len(arrays)} more arrays than the model.")
    if files.initial_weights:
        read = map_weights if are_files_fixed else read_weights
        # Bypasses Keras's attribute tracking, which would wrap the list.
        object.__setattr__(model, "initial_weights", read(files.initial_weights))
    return model


def _without_copy(array: np.ndarray, dtype: Any) -> Any:
    """A tensor on the array's own memory, unless it needs converting to `dtype`."""
    if array.dtype != np.float32 or dtype != tf.float32:
        return array
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _watch(tape: Any, inputs: Any) -> None:
    """Makes the tape watch the inputs, except token ids, whose embeddings it follows anyway."""
    if tape and not (tf.is_tensor(inputs) and inputs.dtype.is_integer):
        tape.watch(inputs)
