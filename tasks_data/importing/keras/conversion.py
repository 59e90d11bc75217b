"""Converts Keras's description of a model to a config.json."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.calls import flat_calls
from tasks_data.importing.keras.heads import drop_head
from tasks_data.importing.keras.layers import convert_layer, layer_inputs
from tasks_data.importing.keras.masks import MaskTracker
from tasks_data.importing.keras.operations import Entry, convert_operation, is_operation
from tasks_data.importing.keras.saved import SavedModel
from tasks_data.models.model_config import INPUT

_REMOVES_MASK = {"layer_name": "Rescaling", "scale": 1}


class Converted(NamedTuple):
    """A config, and for each of its layers' names the original's name and its arrays."""

    config: dict[str, Any]
    weights: dict[str, tuple[str, list[np.ndarray]]]


def convert(saved: SavedModel, shape: Sequence[int]) -> Converted:
    """A chain of layers takes the 2020 form. A final softmax or sigmoid is left out, for logits."""
    start, *calls = flat_calls(saved.description)
    tracker = MaskTracker([start, *calls], saved.version)
    layers: list[Entry] = []
    names, weights, embeds = {start: INPUT}, {}, False
    for call in calls:
        if is_operation(call):
            inputs, entries = call.inputs, [entry] if (entry := convert_operation(call)) else []
        else:
            inputs, entries = layer_inputs(call), convert_layer(call, saved.version)
        sources = [names[source] for source in inputs]
        masked = dict.fromkeys(compress(sources, tracker.follow(call, inputs, entries)))
        unmasked = {name: _append(layers, _REMOVES_MASK, [name]) for name in masked}
        sources = [unmasked.get(name, name) for name in sources]
        embeds |= call.kind == "Embedding" and sources == [INPUT]
        arrays = [] if call.kind == "Normalization" else call.layer.get("weights", [])
        for entry in entries:
            sources = [_append(layers, entry, sources)]
            weights[sources[0]], arrays = (call.name, arrays), []
        names[call] = sources[0]
    drop_head(layers)
    if not layers:
        raise InputError("a model needs one input, some layers and one output")
    config = {"input_shape": list(shape), **({"input_dtype": "int32"} if embeds else {})}
    return Converted(config | {"model_config": layers}, weights)


def _append(layers: list[Entry], entry: Entry, sources: list[str]) -> str:
    """Adds the entry under a name that tells nothing, and returns that name."""
    name, previous = f"layer_{len(layers)}", layers[-1]["name"] if layers else INPUT
    layers.append(entry | {"name": name} | ({} if sources == [previous] else {"inputs": sources}))
    return name
