"""Makes every path by which code of 2020 reached Keras give the Keras of our models.

`keras` would be Keras 3, and `tensorflow.python.keras` a copy with classes of its own. No layer of
a model is an instance of those, so a measure would pass over all of them without an error.
"""

import sys
from functools import cache
from types import ModuleType
from typing import Any

import tf_keras

_SOURCE = "tf_keras.src."
_PRIVATE = "tensorflow.python.keras"
_LAYER_MODULES = (
    "advanced_activations convolutional convolutional_recurrent core cudnn_recurrent "
    "dense_attention embeddings local merge noise normalization normalization_v2 pooling "
    "recurrent recurrent_v2 wrappers"
)
_OPTIMIZER_MODULES = "adadelta adagrad adam adamax ftrl gradient_descent nadam optimizer_v2 rmsprop"
_MOVED = {
    "engine.network": "engine.functional",
    "optimizer_v2": "optimizers.legacy",
    "optimizer_v2.learning_rate_schedule": "optimizers.schedules.learning_rate_schedule",
    **{f"optimizer_v2.{name}": f"optimizers.legacy.{name}" for name in _OPTIMIZER_MODULES.split()},
}


@cache
def unify_keras_paths() -> None:
    """Points `keras` and `tensorflow.python.keras`, with their submodules, at tf_keras."""
    for name in [name for name in sys.modules if f"{name}.".startswith(("keras.", f"{_PRIVATE}."))]:
        del sys.modules[name]
    for name in [name for name in sys.modules if name.partition(".")[0] == "tf_keras"]:
        sys.modules[name.removeprefix("tf_")] = sys.modules[name]
    _add_module(_PRIVATE, _names(tf_keras))
    for path, names in sorted(_contents().items()):
        _add_module(f"{_PRIVATE}.{path}", names)
        if f"keras.{path}" not in sys.modules:
            _add_module(f"keras.{path}", names)


def _contents() -> dict[str, dict[str, Any]]:
    """The names that each module of the old layout must have, by its path below `keras`."""
    sources = {
        name.removeprefix(_SOURCE): _names(module)
        for name, module in list(sys.modules.items())
        if name.startswith(_SOURCE)
    }
    contents = {
        path: names | _names(sys.modules.get(f"tf_keras.{path}")) for path, names in sources.items()
    }
    # The modules of layers were split, so each old one gets every layer and base class.
    layers = {
        name: value
        for path, names in sources.items()
        for name, value in names.items()
        if path.startswith("layers.") and isinstance(value, type)
    }
    for name in _LAYER_MODULES.split():
        contents[f"layers.{name}"] = layers | _names(tf_keras.layers)
    contents |= {old: sources[new] for old, new in _MOVED.items()}
    contents["engine.network"] = contents["engine.network"] | {"Network": tf_keras.Model}
    contents["utils.all_utils"] = contents["utils"]
    return contents


def _names(module: ModuleType | None) -> dict[str, Any]:
    names = vars(module) if module else {}
    return {name: value for name, value in names.items() if not name.startswith("__")}


def _add_module(name: str, names: dict[str, Any]) -> None:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(names, __path__=[])
    parent, _, child = name.rpartition(".")
    if isinstance(vars(sys.modules[parent]).get(child, module), ModuleType):
        setattr(sys.modules[parent], child, module)
