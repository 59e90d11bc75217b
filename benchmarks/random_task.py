"""Writes tasks of random numbers, for benchmarks whose times do not depend on the values."""

import json
import os
import shutil
from pathlib import Path

import numpy as np

from tasks_data.models.layer_specs.specs import layer_specs
from tasks_data.models.model_config import Architecture
from tasks_data.storage.layout import DATASET_FOLDER, REFERENCE_FILE
from tasks_data.storage.shards import write_shard
from tasks_data.storage.writing import ModelContent
from tasks_data.training.families import model_config
from tasks_data.training.recipe import Hyperparameters
from tests.support.tasks import grid_reference

_IMAGE = (32, 32, 3)
_CLASSES = 10


def write_random_task(folder: Path, axes: tuple[int, ...], width: int, examples: int) -> int:
    """A grid of copies of a VGG-like model with initial weights. Returns its number of weights."""
    rng = np.random.default_rng(0)
    inputs, labels = rng.random((examples, *_IMAGE), np.float32), np.arange(examples) % _CLASSES
    write_shard(folder / DATASET_FOLDER / "train/shard_0.tfrecord", inputs, labels)
    config = model_config("vgg", Hyperparameters(width=width, depth=2), _IMAGE, _CLASSES)
    specs = layer_specs(Architecture.model_validate(config))
    reference = grid_reference(axes, rng.uniform(0, 0.5, np.prod(axes)))
    weights, initial = (
        [[rng.random(shape, np.float32) for shape in spec.weights.values()] for spec in specs]
        for _ in range(2)
    )
    first, *others = (folder / f"model_{number}" for number in reference)
    ModelContent(config, weights, initial).write(first)
    for other in others:
        shutil.copytree(first, other, copy_function=os.link)
    (folder / REFERENCE_FILE).write_text(json.dumps(reference))
    return sum(array.size for layer in weights for array in layer)
