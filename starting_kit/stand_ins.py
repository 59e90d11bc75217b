"""Untrained stand-ins for what hidden tasks may hold, shaped like those of 2020 and beyond."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tasks_data.models.layer_specs.specs import layer_specs
from tasks_data.models.model_config import Architecture
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.writing import ModelContent, Weights
from tasks_data.training.families import model_config
from tasks_data.training.settings import Hyperparameters


@dataclass(frozen=True)
class StandIn:
    """The description of an untrained model and a random dataset for `pgdl check`."""

    name: str
    description: str
    family: str = "vgg"
    shape: tuple[int, ...] = (32, 32, 3)
    classes: int = 10
    examples: int = 1020
    width: int = 8
    depth: int = 2
    has_initial_weights: bool = True
    vocabulary: int | None = None

    def write(self, folder: Path) -> ModelFiles:
        """Writes the decoded dataset and the model, both random, into `folder`."""
        rng = np.random.default_rng(0)
        labels = rng.permutation(self.examples) % self.classes
        shape = (self.examples, *self.shape)
        if self.vocabulary:
            write_decoded(folder, rng.integers(self.vocabulary, size=shape), labels, "int32")
        else:
            write_decoded(folder, rng.random(shape, np.float32), labels)
        point = Hyperparameters(width=self.width, depth=self.depth, dropout=0.25, stages=2)
        config = model_config(self.family, point, self.shape, self.classes, self.vocabulary)
        architecture = Architecture.model_validate(config)
        initial = _random_weights(architecture, rng) if self.has_initial_weights else None
        ModelContent(config, _random_weights(architecture, rng), initial).write(folder)
        return ModelFiles.in_folder(folder)


STAND_INS = (
    StandIn("grey", "28x28, 1 channel, 2 classes", shape=(28, 28, 1), classes=2),
    StandIn("four-channels", "4 channels, 37 classes", "nin", (32, 32, 4), classes=37),
    StandIn("many-classes", "3 channels, 102 classes of 10 examples", "nin", classes=102),
    StandIn("batch-norm", "Batch normalization, no dense layer", "fully_convolutional"),
    StandIn("no-init", "No initial weights", has_initial_weights=False),
    StandIn("resnet", "Skip connections: a graph, not a Sequential", "resnet", depth=1),
    StandIn("text", "64 token ids (int32), 4 classes", "text", (64,), classes=4, vocabulary=1000),
    StandIn(
        "full-size",
        "50,000 examples, 8 convolutions of 512 filters",
        "nin",
        examples=50_000,
        width=512,
        depth=4,
    ),
)


def _random_weights(architecture: Architecture, rng: np.random.Generator) -> Weights:
    return [
        [_random_weight(*weight, rng).astype(np.float32) for weight in spec.weights.items()]
        for spec in layer_specs(architecture)
    ]


def _random_weight(role: str, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Kernels keep the scale of their inputs. Factors are near 1, and offsets near 0."""
    if role == "kernel":
        return rng.normal(0, math.sqrt(2 / math.prod(shape[:-1])), shape)
    if role == "embeddings":
        return rng.normal(size=shape)
    return rng.normal(role in ("gamma", "moving_variance"), 0.01, shape)
