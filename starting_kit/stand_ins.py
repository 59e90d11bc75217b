"""Untrained stand-ins for what hidden tasks may hold, shaped like those of 2020 and beyond."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tasks_data.models.model_config import Architecture
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.writing import ModelContent, Weights
from tasks_data.training.families import model_config
from tasks_data.training.recipe import Hyperparameters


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
    """Random weights for each layer. Shapes are worked out here, to avoid loading TensorFlow."""
    shapes, weights = [(architecture.input_shape[0], architecture.input_shape[-1])], []
    for layer, sources in zip(architecture.layers, architecture.sources(), strict=True):
        (side, channels), settings = shapes[sources[0]], layer.arguments
        arrays: list[np.ndarray] = []
        match layer.layer_name:
            case "Conv1D" | "Conv2D" | "Dense":
                rank = {"Conv1D": 1, "Conv2D": 2, "Dense": 0}[layer.layer_name]
                inputs = (*[settings.get("kernel_size", 1)] * rank, channels)
                channels = settings["filters" if rank else "units"]
                arrays = [rng.normal(0, math.sqrt(2 / math.prod(inputs)), (*inputs, channels))]
                if settings.get("use_bias", True):
                    arrays.append(rng.normal(0, 0.01, channels))
            case "Embedding":
                channels = settings["output_dim"]
                arrays = [rng.normal(size=(settings["input_dim"], channels))]
            case "BatchNormalization":
                arrays = [rng.normal(mean, 0.01, channels) for mean in (1, 0, 0, 1)]
            case "Flatten":
                channels *= side * side
        stride = settings.get("strides", settings.get("pool_size", 1))
        shapes.append((math.ceil(side / stride), channels))
        weights.append([array.astype(np.float32) for array in arrays])
    return weights
