"""Moves reports into `--out`, and removes only those that pgdl wrote there and nobody changed."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from scoring_program.paper.record import file_digest

_LIST_FILE = ".pgdl-written.json"
_DIGESTS = TypeAdapter(dict[str, str])


def move_into(new: Path, folder: Path, *, removes_earlier: bool) -> None:
    """Moves each file under `new` to its place under `folder`, and lists it there."""
    listed: dict[str, str] = {}
    with suppress(OSError, ValueError):
        listed = _DIGESTS.validate_json((folder / _LIST_FILE).read_bytes())
    while removes_earlier and listed:
        _remove_if_unchanged(folder.resolve(), *listed.popitem())
    for file in [path for path in new.rglob("*") if path.is_file()]:
        name = file.relative_to(new)
        listed[str(name)] = file_digest(file)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.replace(folder / name)
    (folder / _LIST_FILE).write_text(json.dumps(listed))


def _remove_if_unchanged(folder: Path, name: str, digest: str) -> None:
    file = (folder / name).resolve()
    if file.is_relative_to(folder) and file.is_file() and file_digest(file) == digest:
        file.unlink()
        with suppress(OSError):  # At the first folder that is not empty.
            for parent in file.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()
