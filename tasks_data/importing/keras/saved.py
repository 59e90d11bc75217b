"""Takes the description and the weights out of a Keras model or its file.

Keras never loads the file, because it would run whatever code is in it.
"""

import json
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.readers.hdf5 import listed_members, open_hdf5


class SavedModel(NamedTuple):
    """A model's layers as Keras describes them, its outputs' names, and weights by layer name."""

    layers: list[dict[str, Any]]
    outputs: list[str]
    weights: dict[str, list[np.ndarray]]


def read_saved(model: Any) -> SavedModel:
    """Reads a model of Keras 2 or 3, or the path of an .h5 or .keras file."""
    if isinstance(model, Path) and not model.is_file():
        raise InputError("there is no such file. Save the model as .keras or .h5")
    with as_input_error("it is no whole Keras model"):
        if not isinstance(model, Path):
            weights = {layer.name: layer.get_weights() for layer in model.layers}
            return SavedModel(*_parse_description(model.to_json()), weights)
        return _from_h5(model) if h5py.is_hdf5(model) else _from_zip(model)


def tensor_names(part: Any) -> list[str]:
    """The layers that a part of a description refers to, each as [name, call, output]."""
    if isinstance(part, list) and list(map(type, part[:3])) == [str, int, int]:
        return [part[0]]
    parts = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [name for inner in parts for name in tensor_names(inner)]


def _parse_description(text: str | bytes) -> tuple[list[dict[str, Any]], list[str]]:
    config = json.loads(text)["config"]
    if "layers" not in config:
        raise InputError("it is a subclass of Model, whose layers only its own code can join")
    layers = [
        layer | {"name": layer["config"]["name"], "class_name": str(layer["class_name"])}
        for layer in config["layers"]
    ]
    return layers, tensor_names(config.get("output_layers"))


def _from_h5(path: Path) -> SavedModel:
    with open_hdf5(path, path.name) as file:
        if "model_config" not in file.attrs:
            raise InputError("it holds only weights. Use model.save, not model.save_weights")
        weights = {
            name: [array[()] for array in listed_members(group, "weight_names")]
            for name, group in file["model_weights"].items()
            if "weight_names" in group.attrs
        }
        return SavedModel(*_parse_description(file.attrs["model_config"]), weights)


def _from_zip(path: Path) -> SavedModel:
    """Reads a .keras file, which keys weights by the layer's class and count: dense, dense_1."""
    with zipfile.ZipFile(path) as archive:
        layers, outputs = _parse_description(archive.read("config.json"))
        with archive.open("model.weights.h5") as stream, open_hdf5(stream, path.name) as file:
            stored = {}
            for key, group in file["layers"].items():
                kind, count = re.findall(r"^(.*?)(?:_([0-9]+))?$", key)[0]
                arrays = group.get("vars", {})
                place = kind.replace("_", ""), int(count or 0)
                stored[place] = [arrays[str(index)][()] for index in range(len(arrays))]
    weights, seen = {}, Counter[str]()
    for layer in layers:
        kind = layer["class_name"].lower()
        weights[layer["name"]] = stored.get((kind, seen[kind]), [])
        seen[kind] += 1
    return SavedModel(layers, outputs, weights)
