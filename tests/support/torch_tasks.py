"""A small real PyTorch task with code of its own, written without PyTorch."""

import shutil
from pathlib import Path

import numpy as np

from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.shards import write_shard
from tasks_data.storage.writing import TorchModelContent
from tests.support.tasks import CLASSES, write_task

SHAPE = (2, 3, 4)
CODE = {
    "models.py": b"""
from torch import nn

from parts.rows import flatten


class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.head = nn.Linear(24, classes)

    def forward(self, x):
        return self.head(flatten(x))


def build(classes):
    return Net(classes)
""",
    "parts/rows.py": b"def flatten(x):\n    return x.view(len(x), -1)\n",
}


def write_torch_task(root, name="task_a", *, code=CODE, axes=(2, 2, 2), seed=0):
    """Writes a task under `root` and returns `root`. Every bias of model_N is N."""
    rng = np.random.default_rng(seed)
    folder = write_task(root, name, axes=axes, seed=seed) / "input_data" / name
    write_input_kind(folder / "dataset_1", InputKind.AS_GIVEN)
    for split in ("train", "test"):
        shard = folder / "dataset_1" / split / "shard_0.tfrecord"
        write_shard(shard, rng.normal(size=(20, *SHAPE)), np.arange(20) % CLASSES)
    config = FactoryConfig(
        factory="models.py:build", arguments={"classes": CLASSES}, input_shape=SHAPE
    )
    for number in range(np.prod(axes)):
        weights = {
            "head.weight": rng.normal(size=(CLASSES, 24)).astype(np.float32),
            "head.bias": np.full(CLASSES, number, np.float32),
        }
        initial = {key: array / 2 for key, array in weights.items()}
        model = folder / f"model_{number}"
        shutil.rmtree(model)
        TorchModelContent(config.model_dump(), weights, initial, code).write(model)
    return Path(root)
