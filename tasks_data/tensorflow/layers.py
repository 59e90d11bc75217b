"""Creates the Keras layer for an entry of `model_config`, and calls it on its inputs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import tf_keras as keras

from tasks_data.models.keras_names import ATTENTION_LAYERS, OWN_LAYERS, RECURRENT_LAYERS
from tasks_data.models.model_config import Layer
from tasks_data.tensorflow import attention, operators
from tasks_data.tensorflow.pointwise import call_without_stride, is_strided_pointwise


def create_layer(entry: Layer) -> Any:
    """The layer, which keeps its latest input in `_last_seen_input`."""
    kind, arguments = entry.layer_name, entry.arguments
    if kind in ATTENTION_LAYERS:
        arguments.pop("use_causal_mask", None)
    if kind == "Bidirectional":
        for key in ("layer", "backward_layer"):
            if wrapped := arguments.get(key):
                arguments[key] = _layer_class(wrapped["class_name"])(**wrapped.get("config", {}))
    return recording_layer_class(kind, is_strided_pointwise(arguments))(**arguments)


def call_layer(layer: Any, entry: Layer, inputs: Sequence[Any]) -> Any:
    is_causal = entry.layer_name in ATTENTION_LAYERS and entry.arguments.get("use_causal_mask")
    options = {"use_causal_mask": True} if is_causal else {}
    if entry.layer_name == "MultiHeadAttention":
        return layer(*inputs, **options)
    return layer(inputs if len(inputs) > 1 else inputs[0], **options)


@cache
def _layer_class(name: str) -> Any:
    if name in OWN_LAYERS | ATTENTION_LAYERS:
        return getattr(operators if name in OWN_LAYERS else attention, name)
    base = getattr(keras.layers, name)
    if name not in RECURRENT_LAYERS:
        return base
    # cuDNN's kernel has no second derivative, and gives other values at masked steps. Keras also
    # keeps its graphs for good, each time that a model is built.
    never = property(lambda _: False, lambda _, __: None)
    return type(name, (base,), {"_could_use_gpu_kernel": never, "__module__": __name__})


@cache
def recording_layer_class(name: str, unstrided: bool) -> type:
    base = _layer_class(name)

    def call(self: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        object.__setattr__(self, "_last_seen_input", inputs)
        return base.__call__(self, inputs, *args, **kwargs)

    def convolve(self: Any, inputs: Any) -> Any:
        return call_without_stride(base, self, inputs)

    members = {"__call__": call, "__module__": __name__}
    return type(base.__name__, (base,), members | ({"call": convolve} if unstrided else {}))
