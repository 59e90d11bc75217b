"""Untrained stand-ins for what hidden tasks may hold, shaped like the tasks of 2020."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tasks_data.decoded import write_decoded
from tasks_data.layout import INITIAL_WEIGHTS_FILE, ModelFiles
from tasks_data.training.families import FAMILIES, Layers
from tasks_data.training.recipe import Hyperparameters
from tasks_data.weights import write_weights


@dataclass(frozen=True)
class StandIn:
    name: str
    description: str
    family: str = "vgg"
    shape: tuple[int, int, int] = (32, 32, 3)
    classes: int = 10
    examples: int = 1020
    width: int = 8
    depth: int = 2
    has_initial_weights: bool = True

    def write(self, folder: Path) -> ModelFiles:
        """Writes the decoded dataset and the model, both random, into `folder`."""
        rng = np.random.default_rng(0)
        labels = rng.permutation(self.examples) % self.classes
        write_decoded(folder, rng.random((self.examples, *self.shape), np.float32), labels)
        point = Hyperparameters(width=self.width, depth=self.depth, dropout=0.25)
        layers = FAMILIES[self.family](point, self.classes)
        if self.has_initial_weights:
            write_weights(folder / INITIAL_WEIGHTS_FILE, _random_weights(layers, self.shape, rng))
        model = ModelFiles.in_folder(folder)
        model.config.write_text(json.dumps({"input_shape": self.shape, "model_config": layers}))
        write_weights(model.weights, _random_weights(layers, self.shape, rng))
        return model


STAND_INS = (
    StandIn("grey", "28x28, 1 channel, 2 classes", shape=(28, 28, 1), classes=2),
    StandIn("four-channels", "4 channels, 37 classes", "nin", (32, 32, 4), classes=37),
    StandIn("many-classes", "3 channels, 102 classes of 10 examples", "nin", classes=102),
    StandIn("batch-norm", "Batch normalization, no dense layer", "fully_convolutional"),
    StandIn("no-init", "No initial weights", has_initial_weights=False),
    StandIn(
        "full-size",
        "50,000 examples, 8 convolutions of 512 filters",
        "nin",
        examples=50_000,
        width=512,
        depth=4,
    ),
)


def _random_weights(
    layers: Layers, shape: tuple[int, int, int], rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """Follows the shape through the families' layers, so that no TensorFlow is needed here."""
    side, _, channels = shape
    weights = []
    for layer in layers:
        arrays: list[np.ndarray] = []
        match layer["layer_name"]:
            case "Conv2D" | "Dense":
                window = [layer["kernel_size"]] * 2 if "kernel_size" in layer else []
                inputs, channels = (*window, channels), layer["filters" if window else "units"]
                kernel = rng.normal(0, math.sqrt(2 / math.prod(inputs)), (*inputs, channels))
                arrays = [kernel, rng.normal(0, 0.01, kernel.shape[-1:])]
            case "BatchNormalization":
                arrays = [rng.normal(mean, 0.01, channels) for mean in (1, 0, 0, 1)]
            case "Flatten":
                channels *= side * side
        side = math.ceil(side / layer.get("strides", 1) / layer.get("pool_size", 1))
        weights.append([array.astype(np.float32) for array in arrays])
    return weights
