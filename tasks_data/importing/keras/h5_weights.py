"""Gives each layer its arrays from an .h5 file, which has one list for a whole nested model.

That list has the weights that were being trained first, and then all others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.description import Description, is_model
from tasks_data.models.keras_names import ALLOWED_LAYERS, RECURRENT_LAYERS

_STATISTICS = ("moving_mean", "moving_variance", "mean", "variance", "count")


class _Slot(NamedTuple):
    """One weight of a layer. `role` is how its name ends."""

    layer: Description
    role: str

    @property
    def is_trained(self) -> bool:
        return _is_trainable(self.layer) and self.role not in _STATISTICS


def assign_h5_weights(
    layer: Description, arrays: Sequence[tuple[str, np.ndarray]], is_keras_3: bool
) -> None:
    """Sets "weights" of the layer or of those inside it, from the names and arrays of its group."""
    if not is_model(layer):
        layer["weights"] = [array for _, array in arrays]
        return
    trained, others = (_keras_3_order if is_keras_3 else _keras_2_order)(layer)
    slots = trained + others
    if len(slots) == len(arrays) and all(
        name.removesuffix(":0").endswith(slot.role)
        for slot, (name, _) in zip(slots, arrays, strict=True)
    ):
        for slot, (_, array) in zip(slots, arrays, strict=True):
            slot.layer.setdefault("weights", []).append(array)
    elif all(each["class_name"] in ALLOWED_LAYERS for each in _layers_with_state(layer)):
        # Otherwise the conversion names the layer that is not allowed.
        raise InputError(
            f"the weights of the nested model {layer['config']['name']} do not fit its layers, "
            "as when it shares a layer with another"
        )


def _keras_2_order(layer: Description) -> tuple[list[_Slot], list[_Slot]]:
    """The layer's `trainable_weights` and `non_trainable_weights`."""
    if not is_model(layer):
        return _split(_slots(layer))
    parts = [_keras_2_order(inner) for inner in layer["config"]["layers"]]
    trained, others = ([slot for part in parts for slot in part[index]] for index in (0, 1))
    return (trained, others) if _is_trainable(layer) else ([], trained + others)


def _keras_3_order(layer: Description) -> tuple[list[_Slot], list[_Slot]]:
    slots = [slot for inner in _layers_with_state(layer) for slot in _slots(inner)]
    return _split(slots) if _is_trainable(layer) else ([], slots)


def _split(slots: list[_Slot]) -> tuple[list[_Slot], list[_Slot]]:
    return [s for s in slots if s.is_trained], [s for s in slots if not s.is_trained]


def _is_trainable(layer: Description) -> bool:
    return bool(layer["config"].get("trainable", True))


def _layers_with_state(layer: Description) -> list[Description]:
    """The layers inside a model, at any depth, less its inputs and its tensor operations."""
    if is_model(layer):
        return [leaf for inner in layer["config"]["layers"] for leaf in _layers_with_state(inner)]
    is_stateless = "trainable" not in layer["config"] or layer["class_name"].endswith("OpLambda")
    return [] if is_stateless else [layer]


def _slots(layer: Description) -> list[_Slot]:
    return [_Slot(layer, role) for role in _roles(layer)] if _layers_with_state(layer) else []


def _roles(layer: Description) -> list[str]:
    kind, config = layer["class_name"], layer["config"]
    bias = ["bias"] if config.get("use_bias") else []
    if kind == "Bidirectional":
        return _roles(config["layer"]) + _roles(config.get("backward_layer") or config["layer"])
    if kind in RECURRENT_LAYERS or kind.startswith("SeparableConv"):
        return ["kernel", "kernel", *bias]
    if kind == "Dense" or "Conv" in kind:
        return ["kernel", *bias]
    if kind == "MultiHeadAttention":
        return ["kernel", *bias] * 4
    if kind == "Normalization":
        return ["mean", "variance", "count"] if config.get("mean") is None else []
    is_normalization = kind.endswith("Normalization")
    has_role = {
        "gamma": is_normalization and config.get("scale"),
        "beta": is_normalization and config.get("center"),
        "moving_mean": kind == "BatchNormalization",
        "moving_variance": kind == "BatchNormalization",
        "scale": config.get("use_scale"),
        "concat_score_weight": config.get("score_mode") == "concat",
        "embeddings": kind == "Embedding",
        "alpha": kind == "PReLU",
    }
    return [role for role, has in has_role.items() if has]
