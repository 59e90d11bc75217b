"""Converts Keras's description of a model to a config.json."""

from collections.abc import Sequence
from typing import Any

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.heads import drop_head
from tasks_data.importing.keras.saved import SavedModel, tensor_names
from tasks_data.models.keras_names import ALLOWED_LAYERS
from tasks_data.models.model_config import INPUT

# The last two are in files saved from `load_task`'s models, by this release and by earlier ones.
_ALLOWED_MODULES = (
    *(None, "keras.layers", "tf_keras.layers"),
    *("tasks_data.tensorflow.model", "tasks_data.keras_model"),
)
# These do not change the logits, and some would tell a submission the hyperparameters.
_OMITTED = ("name", "trainable", "dtype", "seed", "batch_input_shape", "input_length", "autocast")
_OMITTED_SUFFIXES = ("_initializer", "_regularizer", "_constraint")


def convert(saved: SavedModel, shape: Sequence[int]) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the config, and a map from its layers' names to their original names in Keras.

    A chain of layers takes the 2020 form. A final softmax or sigmoid is left out, to give logits.
    """
    input_layers = [layer for layer in saved.layers if layer["class_name"] == "InputLayer"]
    layers = [layer for layer in saved.layers if layer["class_name"] != "InputLayer"]
    if len(input_layers) > 1 or len(saved.outputs) > 1 or not layers:
        raise InputError("a model needs one input, some layers and one output")
    is_keras_3 = any("batch_shape" in start["config"] for start in input_layers)
    names = {start["name"]: INPUT for start in input_layers}
    names |= {layer["name"]: f"layer_{index}" for index, layer in enumerate(layers)}
    converted, previous, embeds = [], INPUT, False
    for layer in layers:
        entry = _convert_layer(layer, is_keras_3) | {"name": names[layer["name"]]}
        sources = [names.get(name, name) for name in _input_names(layer)] or [previous]
        converted.append(entry if sources == [previous] else entry | {"inputs": sources})
        embeds |= entry["layer_name"] == "Embedding" and sources == [INPUT]
        previous = entry["name"]
    drop_head(converted)
    config = {"input_shape": list(shape), **({"input_dtype": "int32"} if embeds else {})}
    return config | {"model_config": converted}, {new: old for old, new in names.items()}


def _convert_layer(layer: dict[str, Any], is_keras_3: bool) -> dict[str, Any]:
    kind = layer["class_name"]
    if kind not in ALLOWED_LAYERS or layer.get("module") not in _ALLOWED_MODULES:
        raise InputError(
            f"the layer {layer['name']} ({kind}) is not allowed, since a task can hold no code. "
            "Use Keras's plain layers, not nested in a model, and Add in place of +"
        )
    arguments = {
        key: value
        for key, value in layer["config"].items()
        if value is not None and key not in _OMITTED and not key.endswith(_OMITTED_SUFFIXES)
    }
    if is_keras_3:
        if arguments.get("activation") == "hard_sigmoid":
            raise InputError(f"{layer['name']} has a hard_sigmoid, which Keras 2 defines otherwise")
        if kind == "LeakyReLU":
            arguments["alpha"] = arguments.pop("negative_slope")
        if not arguments.get("rms_scaling"):
            arguments.pop("rms_scaling", None)
    return {"layer_name": kind} | arguments


def _input_names(layer: dict[str, Any]) -> list[str]:
    """The names of the layers that feed this one. Empty in a Sequential, which lists none."""
    calls = layer.get("inbound_nodes", [])
    if len(calls) > 1:
        raise InputError(f"the layer {layer['name']} is used twice, which a task cannot express")
    for call in calls:
        options = [call["kwargs"]] if isinstance(call, dict) else [c[-1] for c in call]
        if given := [k for o in options if isinstance(o, dict) for k, value in o.items() if value]:
            raise InputError(f"the layer {layer['name']} is called with {given[0]}=, which is lost")
    return tensor_names(calls)
