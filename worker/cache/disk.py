"""A cache of folders, which are verified before each use and evicted when space is needed.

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

import google_crc32c
import structlog

log = structlog.get_logger()

_CHECKSUMS = "checksums.json"
_READ_BYTES = 256 * 1024


@dataclass(frozen=True)
class CachedFolder:
    """A verified folder in the cache."""

    folder: Path
    _file_stats: dict[str, tuple[int, ...]]

    def is_unchanged(self) -> bool:
        """Whether its files are still those that were checked. A sandbox maps them, uncopied."""
        return _file_stats(self.folder) == self._file_stats


class DiskCache:
    """Folders under `root`, which are first built in `scratch`, on the same file system.

    It is trimmed to `limit_bytes` only when it gains a folder, so one that alone passes the limit
    is still there for its next use.
    """

    def __init__(self, root: Path, scratch: Path, limit_bytes: int) -> None:
        self._root, self.scratch, self._limit_bytes = root, scratch, limit_bytes
        self._making: dict[str, threading.Lock] = defaultdict(threading.Lock)

    @contextmanager
    def hold(self, name: str, make: Callable[[Path], None]) -> Iterator[CachedFolder]:
        """Yields the folder `name`, which is not evicted until the block ends.

        If it is missing or damaged, `make` is called to fill an empty folder with its files.
        """
        folder = self._root / name
        with ExitStack() as held:
            if (cached := _open_if_intact(folder, held)) is None:
                with self._making[name]:
                    cached = _open_if_intact(folder, held) or self._make(folder, make, held)
                self.trim(self._limit_bytes)
            yield cached

    def size_bytes(self) -> int:
        return sum(size for _, size, _ in self._list_folders())

    def trim(self, to_bytes: int) -> None:
        """Evicts the least recently used folders, down to `to_bytes`. Folders in use stay."""
        folders = sorted(self._list_folders())
        total = sum(size for _, size, _ in folders)
        for _, size, folder in folders:
            if total <= to_bytes:
                break
            with suppress(BlockingIOError, FileNotFoundError), _locked(folder, fcntl.LOCK_EX):
                shutil.rmtree(folder)
                total -= size

    def _list_folders(self) -> Iterator[tuple[float, int, Path]]:
        """Each folder's time of last use, size and path."""
        for folder in self._root.glob("*"):
            with suppress(FileNotFoundError):
                size = sum(file.stat().st_size for file in folder.iterdir())
                yield folder.stat().st_mtime, size, folder

    def _make(self, folder: Path, make: Callable[[Path], None], held: ExitStack) -> CachedFolder:
        with TemporaryDirectory(dir=self.scratch) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            make(draft)
            (draft / _CHECKSUMS).write_text(_checksums(draft))
            held.enter_context(_locked(draft, fcntl.LOCK_SH))
            cached = CachedFolder(folder, _file_stats(draft))
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                draft.rename(folder)
            except OSError:
                if existing := _open_if_intact(folder, held):  # Another worker was quicker.
                    return existing
                log.warning("replacing damaged files in the cache", folder=folder.name)
                with suppress(FileNotFoundError):
                    folder.rename(Path(scratch, "damaged"))
                draft.rename(folder)
        return cached


def _open_if_intact(folder: Path, held: ExitStack) -> CachedFolder | None:
    """Locks the folder until `held` closes. None if it is missing, damaged or being evicted."""
    with suppress(BlockingIOError, FileNotFoundError), ExitStack() as lock:
        lock.enter_context(_locked(folder, fcntl.LOCK_SH))
        cached = CachedFolder(folder, _file_stats(folder))
        if (folder / _CHECKSUMS).read_bytes() == _checksums(folder).encode():
            os.utime(folder)
            held.enter_context(lock.pop_all())
            return cached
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


def _checksums(folder: Path) -> str:
    files = (path for path in folder.iterdir() if path.name != _CHECKSUMS)
    return json.dumps({path.name: _checksum(path) for path in files}, sort_keys=True)


def _checksum(path: Path) -> tuple[int, int]:
    """The size and the CRC-32C, which finds damage at a sixth of the cost of SHA-256.

    No hash would stop tampering, since it is stored beside the file.
    """
    crc = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_READ_BYTES):
            crc = google_crc32c.extend(crc, chunk)
        return file.tell(), crc


def _file_stats(folder: Path) -> dict[str, tuple[int, ...]]:
    try:
        stats = {path.name: path.stat() for path in folder.iterdir()}
    except FileNotFoundError:
        return {}
    return {name: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
