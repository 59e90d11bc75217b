"""TASK.predict files: a JSON object with a submission's value for each model of a task."""

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import BeforeValidator

from tasks_data.base.errors import InputError, listing, require_file
from tasks_data.readers.archives import is_clutter, open_folder
from tasks_data.readers.documents import read_json
from tasks_data.reference import by_model_name

EXCEEDED: Final = "EXCEEDED"
_SUFFIX = ".predict"
_FILE_NAME = re.compile(r"(.+?)(\.predict|\.json|\.predict\.json)(\.txt)?", re.IGNORECASE)

Values = dict[str, float | None]
"""None stands for EXCEEDED: the time ran out before this model."""


def _read_exceeded(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        raise ValueError(f"expected a number, not {json.dumps(value)}")
    return None if value == EXCEEDED else value


_Value = Annotated[float | None, BeforeValidator(_read_exceeded)]


def read_predictions(path: Path) -> dict[str, Values]:
    """Each task's values, from one file, a folder of them or a zip.

    A file that is given alone may also be TASK.json. In a folder, that could be any other JSON.
    """
    if (name := _FILE_NAME.fullmatch(path.name)) and not path.is_dir():
        return {name[1]: _read(path)}
    if path.is_file() and path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
        raise InputError(
            f"{path} is no TASK{_SUFFIX} or TASK.json file, folder or zip. "
            'Such a file holds a JSON object like {"model_0": 0.25, "model_1": 1.5}.'
        )
    with open_folder(path, lambda name: name.suffix == _SUFFIX) as root:
        files = sorted(root.glob(f"*{_SUFFIX}")) or sorted(root.glob(f"*/*{_SUFFIX}"))
        files = [file for file in files if not any(map(is_clutter, file.relative_to(root).parts))]
        if len(folders := {file.parent.name for file in files}) > 1:
            raise InputError(
                f"{path} holds several sets of predictions: {listing(sorted(folders))}."
            )
        predictions = {file.stem: _read(file) for file in files}
    if not predictions:
        raise InputError(f"{path} holds no TASK{_SUFFIX} file. Rename TASK.json to TASK{_SUFFIX}.")
    return predictions


def write_predictions(folder: Path, task: str, values: Mapping[str, float | None]) -> None:
    """Writes `folder`/TASK.predict. A value of None is written as EXCEEDED."""
    document = {model: EXCEEDED if value is None else value for model, value in values.items()}
    (folder / f"{task}{_SUFFIX}").write_text(json.dumps(document, indent=1) + "\n")


def _read(file: Path) -> Values:
    require_file(file)
    return by_model_name(read_json(file, dict[str, _Value]), str(file))
