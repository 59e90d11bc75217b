"""The user's own names for the models of a task that has no reference data.

A scored task never records them, because a file's name may reveal its hyperparameters.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from tasks_data.readers.documents import read_json
from tasks_data.storage.layout import Task

_FILE = "model_names.json"


def write_model_names(folder: Path, names: Mapping[str, str]) -> None:
    (folder / _FILE).write_text(json.dumps(names, indent=1), "utf-8")


def read_model_names(task: Task) -> dict[str, str]:
    """Each model_N's name, or nothing if the task records none."""
    path = task.folder / _FILE
    return read_json(path, dict[str, str]) if path.is_file() else {}
