"""Takes the description and the weights out of a Keras model or its file.

Keras never loads the file, because it would run whatever code is in it.
"""

import json
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.importing.keras.description import Description, is_model, parse_description
from tasks_data.importing.keras.h5_weights import assign_h5_weights
from tasks_data.readers.hdf5 import listed_members, open_hdf5

Version = tuple[int, int]

_UNKNOWN_MINOR = 99
# Where a .keras file keeps the weights of a layer's parts, in the order of `get_weights`.
_PARTS = (
    *("cell", "forward_layer", "backward_layer"),
    *(
        f"{prefix}{name}_dense"
        for name in ("query", "key", "value", "output")
        for prefix in ("", "_")
    ),
)


class SavedModel(NamedTuple):
    """A model as Keras describes it, and the version of that Keras.

    Each layer in the description, nested or not, has its arrays under "weights".
    """

    description: Description
    version: Version


def read_saved(model: Any) -> SavedModel:
    """Reads a model of Keras 2 or 3, or the path of an .h5 or .keras file."""
    if isinstance(model, Path) and not model.is_file():
        raise InputError("there is no such file. Save the model as .keras or .h5")
    with as_input_error("it is no whole Keras model"):
        if not isinstance(model, Path):
            return _from_object(model)
        return _from_h5(model) if h5py.is_hdf5(model) else _from_zip(model)


def _from_object(model: Any) -> SavedModel:
    def assign(described: Description, live: Any) -> None:
        by_name = {layer.name: layer for layer in live.layers}
        for layer in described["config"]["layers"]:
            if own := by_name.get(layer["config"]["name"]):
                if is_model(layer):
                    assign(layer, own)
                else:
                    layer["weights"] = own.get_weights()

    description = parse_description(model.to_json())
    assign(description, model)
    packages = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    package = next(name for name in packages if name in ("keras", "tf_keras"))
    return SavedModel(description, _version(sys.modules[package].__version__, description))


def _from_h5(path: Path) -> SavedModel:
    with open_hdf5(path, path.name) as file:
        if "model_config" not in file.attrs:
            raise InputError("it holds only weights. Use model.save, not model.save_weights")
        description = parse_description(file.attrs["model_config"])
        version = _version(file.attrs.get("keras_version"), description)
        for layer in description["config"]["layers"]:
            group = file["model_weights"].get(layer["config"]["name"])
            if group is not None and "weight_names" in group.attrs:
                arrays = [(a.name, a[()]) for a in listed_members(group, "weight_names")]
                assign_h5_weights(layer, arrays, is_keras_3=version >= (3, 0))
        return SavedModel(description, version)


def _from_zip(path: Path) -> SavedModel:
    with zipfile.ZipFile(path) as archive:
        description = parse_description(archive.read("config.json"))
        with archive.open("model.weights.h5") as stream, open_hdf5(stream, path.name) as file:
            _assign_zipped_weights(description, file)
        has_metadata = "metadata.json" in archive.namelist()
        metadata = json.loads(archive.read("metadata.json")) if has_metadata else {}
    return SavedModel(description, _version(metadata.get("keras_version"), description))


def _assign_zipped_weights(model: Description, group: h5py.Group) -> None:
    """A .keras file keys weights by the layer's class and count: dense, dense_1."""
    stored, seen = {}, Counter[str]()
    for key, member in group.get("layers", {}).items():
        kind, count = re.findall(r"^(.*?)(?:_([0-9]+))?$", key)[0]
        stored[kind.replace("_", ""), int(count or 0)] = member
    for layer in model["config"]["layers"]:
        kind = layer["class_name"].lower()
        if (member := stored.get((kind, seen[kind]))) is not None:
            if is_model(layer):
                _assign_zipped_weights(layer, member)
            else:
                layer["weights"] = list(_zipped_arrays(member))
        seen[kind] += 1


def _zipped_arrays(group: h5py.Group, depth: int = 2) -> Iterator[np.ndarray]:
    arrays = group.get("vars", {})
    yield from (arrays[str(index)][()] for index in range(len(arrays)))
    for part in _PARTS:
        if depth and part in group:
            yield from _zipped_arrays(group[part], depth - 1)


def _version(recorded: Any, description: Description) -> Version:
    """Where none is recorded, it is the latest of the Keras that writes such a description."""
    if found := re.search(r"([23])\.([0-9]+)", str(recorded)):
        return int(found[1]), int(found[2])
    is_keras_3 = any("batch_shape" in layer["config"] for layer in description["config"]["layers"])
    return 3 if is_keras_3 else 2, _UNKNOWN_MINOR
