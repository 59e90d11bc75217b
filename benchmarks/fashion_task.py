"""Writes the task that the speed benchmark uses: Fashion-MNIST, with small convolutional models.

The models are trained only briefly, since time does not depend on the weights.
"""

import gzip
import json
import os
from pathlib import Path

import click
import numpy as np

from tasks_data.layout import CONFIG_FILE, DATASET_FOLDER, INITIAL_WEIGHTS_FILE, WEIGHTS_FILE
from tasks_data.model_config import Architecture
from tasks_data.runtime import Runtime
from tasks_data.shards import write_shard
from tasks_data.training.families import FAMILIES
from tasks_data.training.recipe import Hyperparameters
from tasks_data.weights import write_weights

_SHARDS = 10
_TRAINED_ON = 6400


def write_fashion_task(source: Path, folder: Path, models: int, channels: int = 1) -> None:
    """The images are padded to 2020's 32x32. With four channels they come to 1 GB."""
    os.environ.update(Runtime().environment())
    import tf_keras as keras

    from tasks_data.keras_model import build_model

    images = _read_idx(source / "train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    images = np.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)]).repeat(channels, 3) / np.float32(255)
    labels = _read_idx(source / "train-labels-idx1-ubyte.gz", 8)
    for index in range(_SHARDS):
        shard = folder / DATASET_FOLDER / "train" / f"shard_{index}.tfrecord"
        write_shard(shard, images[index::_SHARDS], labels[index::_SHARDS])
    for number in range(models):
        keras.utils.set_random_seed(number)
        layers = FAMILIES["vgg"](Hyperparameters(width=16, depth=2), 10)
        config = {"input_shape": images.shape[1:], "model_config": layers}
        model = build_model(Architecture.model_validate(config))
        place = folder / f"model_{number}"
        place.mkdir()
        (place / CONFIG_FILE).write_text(json.dumps(config))
        write_weights(place / INITIAL_WEIGHTS_FILE, [layer.get_weights() for layer in model.layers])
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        model.fit(images[:_TRAINED_ON], labels[:_TRAINED_ON], batch_size=64, verbose=0)
        write_weights(place / WEIGHTS_FILE, [layer.get_weights() for layer in model.layers])


def _read_idx(path: Path, header_bytes: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--source",
    type=click.Path(exists=True, path_type=Path),
    default="/usr/share/datasets/fashion-mnist",
    show_default=True,
    help="Debian's dataset-fashion-mnist puts it here.",
)
@click.option("--models", default=4, show_default=True)
@click.option("--channels", default=1, show_default=True)
def main(folder: Path, source: Path, models: int, channels: int) -> None:
    write_fashion_task(source, folder, models, channels)


if __name__ == "__main__":
    main()
