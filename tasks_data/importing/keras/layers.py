"""Converts a call of a Keras layer to an item of `model_config`."""

from typing import Any, NoReturn

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.calls import MASK_OPTIONS, Call, calls_in
from tasks_data.importing.keras.description import Description
from tasks_data.importing.keras.operations import Entry, binary_entry
from tasks_data.importing.keras.saved import Version
from tasks_data.models.keras_names import (
    ALLOWED_LAYERS,
    ATTENTION_LAYERS,
    MERGING_LAYERS,
    OWN_LAYERS,
    RECURRENT_LAYERS,
)

_KERAS_MODULES = (None, "keras.layers", "tf_keras.layers")
# In files saved from `load_task`'s models, by this release and by earlier ones.
_OWN_MODULES = ("tasks_data.tensorflow.layers", "tasks_data.keras_model")
_RANDOM = (
    "Brightness ColorDegeneration ColorJitter Contrast ElasticTransform Erasing Flip GaussianBlur "
    "Grayscale Height Hue Invert Perspective Posterization Rotation Saturation Sharpness Shear "
    "Translation Width Zoom"
)
_AUGMENTING_LAYERS = frozenset(
    ["AugMix", "CutMix", "MixUp", "RandAugment", *(f"Random{name}" for name in _RANDOM.split())]
)
"""Outside of training they change nothing."""

# These do not change the logits, and some would tell a submission the hyperparameters.
_OMITTED = (
    *("name", "trainable", "dtype", "seed", "batch_input_shape", "input_length", "autocast"),
    *("query_shape", "key_shape", "value_shape", "flash_attention"),
    *("implementation", "unit_forget_bias", "unroll", "use_cudnn", "return_state"),
)
_OMITTED_SUFFIXES = ("_initializer", "_regularizer", "_constraint")
_MUST_BE_OFF = ("rms_scaling", "sliding_window", "stateful", "time_major", "use_gate")
_REASONS = {
    "Lambda": "holds Python code, and a task can hold none. Apply its operations to the tensors",
    "RandomCrop": "also crops outside of training, so it cannot be dropped. Crop the data instead",
    "TensorFlowOpLayer": "is an operation as TensorFlow 2.3 saved it. Use a layer in its place",
    "TextVectorization": "takes text. Import the model after it, with token ids as the data",
}


def convert_layer(call: Call, version: Version) -> list[Entry]:
    """One item, or none for a layer that changes nothing, or two for an activation of Keras 3."""
    _require_allowed(call.layer)
    if call.kind in (*_AUGMENTING_LAYERS, "Identity"):
        return []
    options = _call_options(call)
    if call.kind in MERGING_LAYERS and len(call.inputs) < len(call.arguments[0]):
        if len(call.arguments[0]) > 2 or call.kind in ("Average", "Concatenate"):
            _refuse(call.layer, "has a constant among its inputs")
        return [binary_entry(call.kind.lower(), *call.arguments[0])]
    entry = {"layer_name": call.kind} | _arguments(call.layer, version) | options
    if call.kind == "Normalization" and "mean" not in entry:
        mean, variance, _count = call.layer["weights"]
        entry |= {"mean": np.asarray(mean).tolist(), "variance": np.asarray(variance).tolist()}
    is_hard_silu = version >= (3, 0) and entry.get("activation") in ("hard_silu", "hard_swish")
    if is_hard_silu and call.kind not in RECURRENT_LAYERS:
        activation = {"layer_name": "Operator", "function": "hard_silu"}
        return (
            [activation]
            if call.kind == "Activation"
            else [entry | {"activation": "linear"}, activation]
        )
    return [entry]


def layer_inputs(call: Call) -> list[Call]:
    """The tensors that a layer takes. Those of attention are query, value and perhaps key."""
    named = [call.options.get(key) for key in ("inputs", "query", "value", "key")]
    return list(calls_in([call.arguments, named]))


def _require_allowed(layer: Description) -> None:
    kind, module = layer["class_name"], layer.get("module")
    if module not in (*_KERAS_MODULES, *_OWN_MODULES) and kind not in _REASONS:
        _refuse(layer, f"is a custom layer from {module}, and a task can hold no code")
    is_known = kind in (*ALLOWED_LAYERS, *_AUGMENTING_LAYERS, "Identity")
    if not is_known or (kind in OWN_LAYERS and module not in _OWN_MODULES):
        _refuse(layer, _REASONS.get(kind, "is not among the layers that a task can hold"))


def _call_options(call: Call) -> Entry:
    """Those of the call's keyword arguments that go into the config."""
    is_attention = call.kind in ATTENTION_LAYERS
    if len(call.arguments) > (3 if call.kind == "MultiHeadAttention" else 1):
        _refuse(call.layer, "is called with more than its inputs. Name the other arguments")
    known = ["inputs", *MASK_OPTIONS]
    if is_attention:
        known += ["query", "value", "key", "use_causal_mask", "return_attention_scores"]
    for key, value in call.options.items():
        is_constant = key in ("query", "value", "key", *MASK_OPTIONS) and not any(calls_in(value))
        is_given = any(value) if isinstance(value, list) else value
        if is_given and (key not in known or is_constant):
            _refuse(call.layer, f"is called with {key}=, which a task cannot hold")
    if is_attention:
        first = call.arguments[0] if call.kind != "MultiHeadAttention" and call.arguments else []
        if not all(isinstance(part, Call | None) for part in first or call.arguments):
            _refuse(call.layer, "has a constant among its inputs")
    is_causal = call.options.get("use_causal_mask") or call.layer["config"].get("causal")
    return {"use_causal_mask": True} if is_attention and is_causal else {}


def _arguments(layer: Description, version: Version) -> dict[str, Any]:
    config = layer["config"]
    if switched_on := [key for key in _MUST_BE_OFF if config.get(key)]:
        _refuse(layer, f"has {switched_on[0]}={config[switched_on[0]]}, which a task cannot hold")
    arguments = {
        key: value
        for key, value in config.items()
        if value is not None
        and key not in (*_OMITTED, *_MUST_BE_OFF, "causal")
        and not key.endswith(_OMITTED_SUFFIXES)
    }
    if layer["class_name"] == "Bidirectional":
        for key in arguments.keys() & {"layer", "backward_layer"}:
            arguments[key] = _wrapped(arguments[key], version)
        if config["merge_mode"] is None:
            _refuse(layer, "has merge_mode=None, and so two outputs")
    if layer["class_name"] == "Normalization":
        arguments["axis"] = config["axis"] or []
    if version >= (3, 0):
        if "hard_sigmoid" in (config.get("activation"), config.get("recurrent_activation")):
            _refuse(layer, "has a hard_sigmoid, which Keras 2 defines otherwise")
        if layer["class_name"] == "LeakyReLU":
            arguments["alpha"] = arguments.pop("negative_slope")
    return arguments


def _wrapped(layer: Description, version: Version) -> dict[str, Any]:
    _require_allowed(layer)
    if layer["class_name"] not in RECURRENT_LAYERS:
        _refuse(layer, "is in a Bidirectional, which can hold only a SimpleRNN, a GRU or an LSTM")
    return {"class_name": layer["class_name"], "config": _arguments(layer, version)}


def _refuse(layer: Description, reason: str) -> NoReturn:
    raise InputError(f"the layer {layer['config']['name']} ({layer['class_name']}) {reason}")
