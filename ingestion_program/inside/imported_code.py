"""Finds the code that a measure uses besides its own, so that `--resume` can notice a change."""

import inspect
import os
import sys
from functools import cache
from pathlib import Path

from ingestion_program.contract.local_call import MAX_IMPORTED_BYTES
from ingestion_program.contract.slot_folder import PACKAGES

_PASSED_OVER = {"__main__", *PACKAGES, *sys.stdlib_module_names}
_SCRATCH = Path(os.environ.get("TMPDIR", "/tmp"))


def imported_files(slot_folder: Path) -> dict[str, str]:
    """By name, the file of each imported top-level module or package, the latest first.

    Python's own, ours, the submission's and temporary ones are left out.
    """
    temporary = (slot_folder, _SCRATCH)
    file_of = cache(_file)  # Thousands of modules share a few hundred parents.
    found, size = {}, 0
    for name in reversed(list(sys.modules)):
        if name.partition(".")[0] in _PASSED_OVER or file_of(name.rpartition(".")[0]):
            continue
        file = Path(file_of(name) or "")
        if file.is_absolute() and not any(map(file.is_relative_to, temporary)):
            size += len(text := f'"{name}":"{file}",')
            if text.isprintable() and size <= MAX_IMPORTED_BYTES:
                found[name] = str(file)
    return found


def _file(name: str) -> str | None:
    """Read without `getattr`, which would make a lazy module import more."""
    file = inspect.getattr_static(sys.modules.get(name), "__file__", None)
    return file if isinstance(file, str) else None
