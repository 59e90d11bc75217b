"""Makes an imported model give one logit for each class."""

from typing import Any

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.models.keras_names import canonical_name
from tasks_data.models.model_config import Architecture
from tasks_data.storage.writing import Weights

_HEADS = ("softmax", "logsoftmax", "sigmoid", "hardsigmoid")
_KEEP_VALUES = (
    *("Activation", "ActivityRegularization", "AlphaDropout", "Dropout", "Flatten"),
    *("GaussianDropout", "GaussianNoise", "Permute", "Reshape"),
)


def drop_head(layers: list[dict[str, Any]]) -> None:
    """Removes, in place, each softmax or sigmoid after which no layer changes the values."""
    for index in reversed(range(len(layers))):
        kind, activation = layers[index]["layer_name"], _activation(layers[index])
        if kind == "Softmax" or (kind == "Activation" and activation in _HEADS):
            del layers[index]
        elif activation in _HEADS:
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
        selects = kind in (*_KEEP_VALUES, "Average", "Maximum", "Minimum") or "Pool" in kind
        passes_on = selects and activation == "linear" and all(is_probability[s] for s in sources)
        is_probability.append(kind == "Softmax" or activation in _HEADS or passes_on)
    if is_probability[-1]:
        raise InputError(
            "it gives probabilities, from a softmax or sigmoid that is pooled or averaged, and so "
            "cannot be dropped. Save it so that it gives logits"
        )


def has_single_logit(layers: list[dict[str, Any]]) -> bool:
    """Whether the last layer is a linear Dense with one unit, as in a binary classifier."""
    last = layers[-1]
    return (last["layer_name"], last.get("units"), _activation(last)) == ("Dense", 1, "linear")


def with_two_logits(weights: Weights) -> Weights:
    """Adds a logit of 0 for the first class, so that the softmax equals the original sigmoid."""
    *others, last = weights
    return [*others, [np.concatenate([np.zeros_like(array), array], axis=-1) for array in last]]


def _activation(layer: dict[str, Any]) -> str:
    given = layer.get("activation", "linear")
    return canonical_name(str(given.get("class_name") if isinstance(given, dict) else given))
