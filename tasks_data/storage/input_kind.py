"""A dataset's dataset.json, which says in what form its models take the inputs."""

import json
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from tasks_data.base.errors import require_file
from tasks_data.readers.documents import read_json

DATASET_FILE = "dataset.json"


class InputKind(StrEnum):
    """CHANNELS_LAST is for Keras layers, and is permuted for PyTorch. It needs no file."""

    CHANNELS_LAST = "channels_last"
    AS_GIVEN = "as_given"
    GRAPHS = "graphs"


class _DatasetConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: InputKind


def read_input_kind(path: Path | None) -> InputKind:
    """What the dataset.json at `path` says, or CHANNELS_LAST if there is none."""
    if path is None or not path.exists():
        return InputKind.CHANNELS_LAST
    require_file(path)
    return read_json(path, _DatasetConfig).inputs


def write_input_kind(folder: Path, kind: InputKind) -> None:
    """Writes dataset.json into a task's dataset_1, or into a decoded folder."""
    if kind is InputKind.CHANNELS_LAST:
        (folder / DATASET_FILE).unlink(missing_ok=True)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DATASET_FILE).write_text(dataset_text(kind))


def dataset_text(kind: InputKind) -> str:
    return json.dumps({"inputs": kind})
