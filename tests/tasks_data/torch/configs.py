"""Configs for the tests of the PyTorch builder, and files to load."""

import json
import math

import numpy as np

from tasks_data.models.layer_specs.specs import layer_specs
from tasks_data.models.model_config import Architecture
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.weights import write_weights
from tasks_data.training.families import FAMILIES, model_config
from tasks_data.training.settings import Hyperparameters

VOCABULARY = 5


def family_config(family, **settings):
    point = Hyperparameters(
        **{"width": 4, "depth": 2, "dropout": 0.2, "batch_norm": True} | settings
    )
    is_text = family == "text"
    return model_config(
        family, point, [9] if is_text else [8, 7, 3], 3, VOCABULARY if is_text else None
    )


FAMILY_CONFIGS = {
    family: family_config(family, **({"depth": 1} if family == "resnet" else {}))
    for family in FAMILIES
}


def layer(kind, /, **arguments):
    return {"layer_name": kind, **arguments}


def config(shape, *layers, dtype="float32"):
    return {"input_shape": list(shape), "input_dtype": dtype, "model_config": list(layers)}


def architecture(shape, *layers, dtype="float32"):
    return Architecture.model_validate(config(shape, *layers, dtype=dtype))


def random_weights(named_shapes, seed=0):
    """Far from any initial value, and of a size that keeps each layer's output near 1."""
    rng, arrays = np.random.default_rng(seed), []
    for name, shape in named_shapes:
        if "variance" in name or "gamma" in name:
            arrays.append(rng.uniform(0.3, 1.5, shape))
        else:
            fan_in = math.prod(shape[:-1]) if "kernel" in name else 2
            arrays.append(rng.normal(size=shape) / math.sqrt(fan_in))
    return [array.astype(np.float32) for array in arrays]


def weights_of(described, seed=0):
    specs = layer_specs(Architecture.model_validate(described))
    return random_weights([pair for spec in specs for pair in spec.weights.items()], seed)


def write_model(folder, described, weights=None, initial=None):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(described))
    write_weights(folder / "weights.hdf5", [weights_of(described) if weights is None else weights])
    if initial is not None:
        write_weights(folder / "weights_init.hdf5", [initial])
    return ModelFiles.in_folder(folder)
