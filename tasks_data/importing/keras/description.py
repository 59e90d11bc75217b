"""Parses the JSON in which Keras describes a model."""

import json
from typing import Any

from tasks_data.base.errors import InputError

Description = dict[str, Any]
"""A layer or a model: its `class_name`, its `config` and, in a graph, its `inbound_nodes`."""


def parse_description(text: str | bytes) -> Description:
    """Tuples, shapes and arrays become lists."""
    description: Description = json.loads(text, object_hook=_plain_value)
    if "layers" not in description["config"]:
        raise InputError("it is a subclass of Model, whose layers only its own code can join")
    return description


def is_model(layer: Description) -> bool:
    """Whether the layer is a nested model, and not a subclass that may have code of its own."""
    package = (layer.get("module") or "keras").partition(".")[0]
    is_built_in = package in ("keras", "tf_keras", "tasks_data")
    return is_built_in and layer["class_name"] in ("Functional", "Model", "Sequential")


def _plain_value(value: dict[str, Any]) -> Any:
    kind, config = value.get("class_name"), value.get("config")
    if kind in ("__tuple__", "TensorShape") and "items" in value:
        return value["items"]
    if kind in ("__tuple__", "__numpy__", "__tensor__"):
        return config["value"] if isinstance(config, dict) else config
    if "inbound_nodes" in value and isinstance(config, dict):
        config.setdefault("name", value.get("name"))  # Early Keras 3 omits it for an operation.
    if kind == "__slice__":
        return config
    return "..." if kind == "__ellipsis__" else value
