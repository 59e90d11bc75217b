"""Makes an imported model give one logit for each class."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.models.keras_names import RECURRENT_LAYERS, canonical_name
from tasks_data.models.model_config import Architecture
from tasks_data.storage.writing import Weights

_SIGMOIDS = ("sigmoid", "hardsigmoid")
_HEADS = ("softmax", "logsoftmax", *_SIGMOIDS)
_KEEP_VALUES = (
    *("Activation", "ActivityRegularization", "AlphaDropout", "Dropout", "Flatten"),
    *("GaussianDropout", "GaussianNoise", "Permute", "Reshape"),
)
_COMBINE_VALUES = (
    *("Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Reduce", "Rescaling"),
    *("Slice", "Subtract"),
)


def drop_head(layers: list[dict[str, Any]]) -> None:
    """Removes, in place, each softmax or sigmoid after which no layer changes the values."""
    heads: tuple[str, ...] = _HEADS
    for index in reversed(range(len(layers))):
        kind, activation = layers[index]["layer_name"], _activation(layers[index])
        if kind == "Slice":
            heads = _SIGMOIDS  # A part of a softmax depends on the other logits too.
        elif kind == "Softmax" and "softmax" not in heads:
            return
        elif kind == "Softmax" or (kind == "Activation" and activation in heads):
            del layers[index]
        elif activation in heads and kind not in RECURRENT_LAYERS:
            del layers[index]["activation"]
            return
        elif kind not in _KEEP_VALUES or activation != "linear":
            return


def require_no_head(architecture: Architecture) -> None:
    """Raises InputError if the model still outputs probabilities.

    A softmax or sigmoid that is pooled or averaged cannot be removed without changing predictions.
    """
    is_probability = [False]  # for the input, and then for each layer's output
    for layer, sources in zip(architecture.layers, architecture.sources(), strict=True):
        kind, activation = layer.layer_name, _activation(layer.arguments)
        selects = kind in (*_KEEP_VALUES, *_COMBINE_VALUES) or "Pool" in kind
        selects |= kind == "Operator" and layer.arguments.get("function") != "log"
        passes_on = selects and activation == "linear" and all(is_probability[s] for s in sources)
        is_probability.append(kind == "Softmax" or activation in _HEADS or passes_on)
    if is_probability[-1]:
        raise InputError(
            "it gives probabilities, from a softmax or sigmoid that is pooled, scaled or sliced, "
            "and so cannot be dropped. Save it so that it gives logits"
        )


def give_two_logits(layers: list[dict[str, Any]], shapes: Mapping[str, tuple[int, ...]]) -> bool:
    """Puts, in place, a logit of 0 before a binary classifier's only one.

    `shapes` has each layer's output shape by its name. Returns whether a last Dense gained a unit
    for that, and so needs `with_two_logits`.
    """
    # Layers that only pass on the one logit, such as a squeeze.
    while layers[1:] and _passes_on(layers[-1]) and math.prod(shapes[layers[-2]["name"]]) == 1:
        del layers[-1]
    last = layers[-1]
    if _activation(last) != "linear" or last["layer_name"] in (*RECURRENT_LAYERS, "ReLU"):
        raise InputError(
            "its only output is no logit. End it with a sigmoid, or with no activation"
        )
    if last["layer_name"] == "Dense" and shapes[last["name"]] == (1,):
        last["units"] = 2
        return True
    if shapes[last["name"]] != (1,):
        layers.append({"layer_name": "Reshape", "target_shape": [1], "name": "logit"})
    layers.append({"layer_name": "Rescaling", "scale": [0, 1], "name": "logits"})
    return False


def with_two_logits(weights: Weights) -> Weights:
    """Adds a logit of 0 for the first class, so that the softmax equals the original sigmoid."""
    *others, last = filter(None, weights)
    return [*others, [np.concatenate([np.zeros_like(array), array], axis=-1) for array in last]]


def _passes_on(layer: dict[str, Any]) -> bool:
    return layer["layer_name"] in (*_KEEP_VALUES, "Slice") and _activation(layer) == "linear"


def _activation(layer: dict[str, Any]) -> str:
    given = layer.get("activation", "linear")
    return canonical_name(str(given.get("class_name") if isinstance(given, dict) else given))
