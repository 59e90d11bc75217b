"""Temporary folders that a later command removes, should their owner be killed."""

import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_OWNER_FILE = "owner.lock"
_CONTENT = "tmp"


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yields an empty, private folder under `parent` or TMPDIR, and removes it afterwards.

    It first removes those that killed processes left in the same place.
    """
    prefix = ".pgdl-" if parent else "pgdl-"
    with (
        TemporaryDirectory(prefix=prefix, dir=parent) as name,
        Path(name, _OWNER_FILE).open("wb", buffering=0) as owner,
    ):
        # Written only under the lock, so a file with text and no lock has lost its owner.
        if _try_lock(owner.fileno()):
            owner.write(_host())
        home, content = Path(name), Path(name, _CONTENT)
        for other in home.parent.glob(f"{prefix}*"):
            with suppress(OSError):
                if other != home and other.lstat().st_uid == home.stat().st_uid:
                    _remove_if_abandoned(other)
        content.mkdir()
        try:
            yield content
        finally:  # Before the owner's file, in case we are killed meanwhile.
            shutil.rmtree(content, ignore_errors=True)


def _remove_if_abandoned(home: Path) -> None:
    """Leaves another host's alone, as a network file system may not share its locks."""
    with (home / _OWNER_FILE).open("r+b") as owner:
        if owner.read() != _host() or not _try_lock(owner.fileno()):
            return
        with suppress(FileNotFoundError):
            shutil.rmtree(home / _CONTENT)
    shutil.rmtree(home)


def _try_lock(descriptor: int) -> bool:
    if sys.platform == "win32":
        return False
    try:  # Not with `filelock`: sandboxes import this module, and lack that one.
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):  # There are no locks here, or it is held.
        return False
    return True


def _host() -> bytes:
    return os.fsencode(f"{socket.gethostname()}\n")
