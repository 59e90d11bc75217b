"""Folders that are made once, checked before each use, and dropped when room is wanted.

The workers of a data directory share one cache. A folder in use carries a shared lock, and nobody
waits for another process, so a frozen worker holds up no other.
"""

import fcntl
import json
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from competition.infrastructure.store import digest_of_file

log = structlog.get_logger()

_DIGESTS = "digests.json"


@dataclass(frozen=True)
class Entry:
    folder: Path
    _stamps: dict[str, tuple[int, ...]]

    def is_unchanged(self) -> bool:
        """Whether its files are still those that were checked. A sandbox maps them, uncopied."""
        return _stamps(self.folder) == self._stamps


class DiskCache:
    """`scratch` is on the same file system.

    It is trimmed to `limit_bytes` only when it gains a folder, so one that alone passes the limit
    is still there for its next use.
    """

    def __init__(self, root: Path, scratch: Path, limit_bytes: int) -> None:
        self._root, self._scratch, self._limit_bytes = root, scratch, limit_bytes
        self._making: dict[str, threading.Lock] = defaultdict(threading.Lock)

    @contextmanager
    def hold(self, name: str, make: Callable[[Path], None]) -> Iterator[Entry]:
        """`make` fills an empty folder with files, if this one is missing or damaged."""
        folder = self._root / name
        with ExitStack() as held:
            if (entry := _take(folder, held)) is None:
                with self._making[name]:
                    entry = _take(folder, held) or self._make(folder, make, held)
                self.trim(self._limit_bytes)
            yield entry

    def size_bytes(self) -> int:
        return sum(size for _, size, _ in self._stock())

    def trim(self, to_bytes: int) -> None:
        """Drop the longest unused. Folders in use stay."""
        stock = sorted(self._stock())
        total = sum(size for _, size, _ in stock)
        for _, size, folder in stock:
            if total <= to_bytes:
                break
            with suppress(BlockingIOError, FileNotFoundError), _locked(folder, fcntl.LOCK_EX):
                shutil.rmtree(folder)
                total -= size

    def _stock(self) -> Iterator[tuple[float, int, Path]]:
        for folder in self._root.glob("*"):
            with suppress(FileNotFoundError):
                size = sum(file.stat().st_size for file in folder.iterdir())
                yield folder.stat().st_mtime, size, folder

    def _make(self, folder: Path, make: Callable[[Path], None], held: ExitStack) -> Entry:
        with TemporaryDirectory(dir=self._scratch) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            make(draft)
            (draft / _DIGESTS).write_text(_digests(draft))
            held.enter_context(_locked(draft, fcntl.LOCK_SH))
            entry = Entry(folder, _stamps(draft))
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                draft.rename(folder)
            except OSError:
                if theirs := _take(folder, held):  # Another worker was quicker.
                    return theirs
                log.warning("replacing damaged files in the cache", folder=folder.name)
                with suppress(FileNotFoundError):
                    folder.rename(Path(scratch, "damaged"))
                draft.rename(folder)
        return entry


def _take(folder: Path, held: ExitStack) -> Entry | None:
    with suppress(BlockingIOError, FileNotFoundError), ExitStack() as lock:
        lock.enter_context(_locked(folder, fcntl.LOCK_SH))
        entry = Entry(folder, _stamps(folder))
        if (folder / _DIGESTS).read_bytes() == _digests(folder).encode():
            os.utime(folder)
            held.enter_context(lock.pop_all())
            return entry
    return None


@contextmanager
def _locked(folder: Path, kind: int) -> Iterator[None]:
    # `filelock` has no shared lock on a folder. This one follows the folder when it is renamed into
    # place, and leaves no lock file behind when the folder is deleted.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _digests(folder: Path) -> str:
    files = (path for path in folder.iterdir() if path.name != _DIGESTS)
    return json.dumps({path.name: digest_of_file(path) for path in files}, sort_keys=True)


def _stamps(folder: Path) -> dict[str, tuple[int, ...]]:
    try:
        stats = {path.name: path.stat() for path in folder.iterdir()}
    except FileNotFoundError:
        return {}
    return {name: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
