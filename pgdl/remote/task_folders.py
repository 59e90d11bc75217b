"""Keeps a downloaded task in a folder, which is either complete or absent."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from pgdl.client import Client, Task
from pgdl.remote.resumable import PartialFile, fetch
from tasks_data.base.errors import InputError
from tasks_data.readers.archives import members, open_zip
from tasks_data.readers.documents import parse_json, read_bytes

_RECEIPT_FILE = ".download.json"
_UNFINISHED_FOLDER = "._unfinished"  # A search for tasks skips names that start so.
_UNSAFE_ON_WINDOWS = re.compile(r"[^\w.-]|^\.|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.I)


class _Receipt(BaseModel):
    competition: str
    task_id: int
    etag: str
    files: list[str]


def folder_names(tasks: Iterable[Task]) -> dict[str, Task]:
    """A name that any system takes, for each task. Of two with one name, the older keeps it."""
    named: dict[str, Task] = {}
    for task in sorted(tasks, key=lambda task: task.id):
        name = _UNSAFE_ON_WINDOWS.sub("_", task.name)
        while name.casefold() in map(str.casefold, named):
            name += f"-{task.id}"
        named[name] = task
    return named


def update_task(client: Client, competition: str, task_id: int, folder: Path) -> bool:
    """Download a task in the flat layout, or return False if the folder has its current version."""
    work = folder.parent / _UNFINISHED_FOLDER / folder.name
    if (work / "old").exists() and not folder.exists():  # Replacing it was cut short.
        (work / "old").rename(folder)
    old = _receipt_in(folder, competition, task_id) if folder.exists() else None
    known_etag = old.etag if old and all((folder / name).exists() for name in old.files) else ""
    archive, request = PartialFile(work), partial(client.task_archive, competition, task_id)
    if is_new := fetch(request, archive, known_etag, folder.name):
        for leftover in ("new", "old"):
            shutil.rmtree(work / leftover, ignore_errors=True)
        try:
            files = _unpack(archive.path, work / "new", folder.name)
        except InputError as error:
            shutil.rmtree(work)
            raise InputError(f"{error} Run the command again to download it anew.") from error
        receipt = _Receipt(competition=competition, task_id=task_id, etag=archive.etag, files=files)
        (work / "new" / _RECEIPT_FILE).write_text(receipt.model_dump_json(), encoding="utf-8")
        if old:
            _copy_users_files(folder, work / "new", {*old.files, *files, _RECEIPT_FILE})
            folder.rename(work / "old")
        (work / "new").rename(folder)
    shutil.rmtree(work, ignore_errors=True)
    with suppress(OSError):  # Another task may be unfinished.
        work.parent.rmdir()
    return is_new


def _receipt_in(folder: Path, competition: str, task_id: int) -> _Receipt:
    if (path := folder / _RECEIPT_FILE).exists():
        receipt = parse_json(read_bytes(path), _Receipt, str(path))
        if (receipt.competition, receipt.task_id) == (competition, task_id):
            return receipt
    raise InputError(
        f"{folder} holds something else than this task. Move it, or use another --out."
    )


def _unpack(path: Path, folder: Path, task_name: str) -> list[str]:
    """Writes each file without its first two folders, and checks its CRC. Returns their paths."""
    names = []
    with path.open("rb") as stream, open_zip(stream, f"The download of {task_name}") as archive:
        for inside, member in members(archive).items():
            if len(inside.parts) < 3 or ":" in (name := "/".join(inside.parts[2:])):
                raise InputError(f"The download of {task_name} holds {str(inside)!r}.")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target, 2**20)
            names.append(name)
    if not names:
        raise InputError(f"The download of {task_name} is empty.")
    return names


def _copy_users_files(old: Path, new: Path, ours: set[str]) -> None:
    for path in old.rglob("*"):
        name = path.relative_to(old)
        if name.as_posix() not in ours and (path.is_symlink() or not path.is_dir()):
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, new / name, follow_symlinks=False)
