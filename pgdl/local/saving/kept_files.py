"""Where the files that a measure writes are kept under `--out`."""

import re
import shutil
from pathlib import Path

from pgdl.local.saving.digests import digest_of

KEPT_FOLDER = "kept-files"

_UNSAFE = re.compile(r"^\.|[^\w.=+ -]")
_MAX_CHARACTERS = 60


def folder_name(label: str) -> str:
    """A measure's name as that of a folder. One that had to be altered ends in its hash."""
    safe = _UNSAFE.sub("_", label)[-_MAX_CHARACTERS:]
    return (safe if safe == label else f"{safe}-{digest_of(label)[:8]}").replace(" ", ",")


def keep_files(received: Path, target: Path) -> None:
    """Moves the files into place. A run that wrote none leaves those of an earlier run."""
    if any(received.iterdir()):
        if target.exists():
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        received.rename(target)
