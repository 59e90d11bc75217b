"""Reads the files that a submission left in its working folder, for a local command."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ingestion_program.contract.limits import MB
from ingestion_program.contract.local_call import MAX_KEPT_BYTES, MAX_KEPT_FILES, is_keepable
from ingestion_program.contract.protocol import FILE_PART_BYTES, FilePart, Output
from tasks_data.base.errors import listing

_RULE = (
    f"Only plain, visible files are, up to {MAX_KEPT_FILES:,} and "
    f"{MAX_KEPT_BYTES // MB} MB for a model."
)


def file_events(folder: Path) -> Iterator[FilePart | Output]:
    """The files in parts, and then a note on any that were left out. No link is followed."""
    files, room, left_out = 0, MAX_KEPT_BYTES, []
    for path in _entries(folder, folder) if _is_folder(folder) else ():
        name = str(path.relative_to(folder))
        try:
            found = path.lstat()
            fits = files < MAX_KEPT_FILES and found.st_size <= room
            if not (fits and stat.S_ISREG(found.st_mode) and is_keepable(name)):
                left_out.append(ascii(name[:100]))
                continue
            files, room = files + 1, room - found.st_size
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with os.fdopen(descriptor, "rb") as file:
                for start in range(0, found.st_size or 1, FILE_PART_BYTES):
                    data = file.read(min(FILE_PART_BYTES, found.st_size - start))
                    yield FilePart(path=name, data=data)
        except OSError:
            left_out.append(ascii(name[:100]))
    if left_out:
        yield Output(text=f"\n[Not kept: {listing(left_out, 3)}. {_RULE}]\n")


def _entries(folder: Path, root: Path) -> Iterator[Path]:
    """All below `folder`, in order. A folder that is not entered is itself an entry."""
    for path in sorted(folder.iterdir()):
        if _is_folder(path) and is_keepable(str(path.relative_to(root) / "file")):
            yield from _entries(path, root)
        else:
            yield path


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir() and os.access(path, os.R_OK | os.X_OK)
