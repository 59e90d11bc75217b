"""One model and one training set on both frameworks, loaded from the same files."""

from typing import Any, NamedTuple

import numpy as np

from tasks_data.models.model_config import Architecture
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.writing import ModelContent
from tasks_data.tensorflow import dataset as tensorflow_dataset
from tasks_data.tensorflow import model as tensorflow_model
from tasks_data.training.families import model_config
from tasks_data.training.settings import Hyperparameters
from tests.starting_kit.networks import blobs
from tests.support.environments import require_torch

CLASSES = 3
VOCABULARY = 20


class Pair(NamedTuple):
    model: Any
    dataset: Any


class BothFrameworks(NamedTuple):
    tensorflow: Pair
    torch: Pair


def of_family(family, shape, **point):
    point = Hyperparameters(**{"width": 6, "depth": 1, "stages": 2, "dense_width": 8} | point)
    return model_config(family, point, shape, CLASSES, VOCABULARY if family == "text" else None)


def of_layers(shape, *layers, **keys):
    """From (name, arguments) pairs."""
    config = [{"layer_name": name, **arguments} for name, arguments in layers]
    return {"input_shape": shape, "model_config": config, **keys}


def load_in_both(config, folder, count=60):
    """Writes a model with random weights and a dataset, and loads them in each framework."""
    require_torch()
    from tasks_data.torch.dataset import load_dataset
    from tasks_data.torch.model import load_model

    architecture, rng = Architecture.model_validate(config), np.random.default_rng(0)
    layers = tensorflow_model.build_model(architecture).layers
    trained, initial = ([[_drawn(w, rng) for w in one.weights] for one in layers] for _ in range(2))
    ModelContent(config, trained, initial).write(folder)
    inputs, labels = blobs(count, architecture.input_shape, CLASSES)
    if architecture.input_dtype == "int32":
        inputs = rng.integers(VOCABULARY, size=inputs.shape)
    write_decoded(folder, inputs, labels, architecture.input_dtype)
    files = ModelFiles.in_folder(folder)
    return BothFrameworks(
        Pair(tensorflow_model.load_model(files), tensorflow_dataset.load_dataset(folder)),
        Pair(load_model(files), load_dataset(folder)),
    )


def _drawn(weight, rng):
    if "variance" in weight.name or "gamma" in weight.name:
        return np.float32(rng.uniform(0.5, 1.5, weight.shape))
    scale = np.sqrt(2 / np.prod(weight.shape[:-1])) if len(weight.shape) > 1 else 0.1
    return np.float32(rng.normal(0, scale, weight.shape))
