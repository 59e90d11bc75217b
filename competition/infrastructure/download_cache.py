"""Verifies a stored file once for all its downloads, and remembers its CRC-32 for zips.

A folder store's file is sent from where it lies. A bucket's is copied to this machine if there is
room, and is otherwise fetched for each download. The cache's folder may be deleted at any time.
"""

import fcntl
import math
import os
import shutil
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from competition.base.file_part import FilePart, Part, stamp_of
from competition.infrastructure.store import FileStore, LostFile, file_chunks, verified

MAX_COPIES_BYTES = 20 * 10**9
FREE_BYTES_BESIDE_COPIES = 10 * 10**9
VERIFIED_FOR_SECONDS = 7 * 86_400

# Longer, so that a copy outlasts the downloads that began while it counted as verified.
_KEPT_FOR_SECONDS = VERIFIED_FOR_SECONDS + 2 * 86_400
_SWEEP_SECONDS = 5
_CONCURRENT_LOOKUPS = 32


class _Record(BaseModel):
    """`stamp` is that of the local file that was verified, if there was one."""

    size: int
    crc32: int
    stamp: str | None = None
    verified_at: float


class DownloadCache:
    """Threads may share one, and processes its folder."""

    def __init__(self, store: FileStore, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._records: dict[str, _Record] = {}
        self._copied_bytes, self._swept_at = 0, -math.inf

    def sizes(self, digests: Collection[str]) -> dict[str, int]:
        """The files' sizes, without reading any. Raises `LostFile` if one is missing."""
        if self._store.folder:
            return {digest: self._stored_size(digest) for digest in digests}
        sizes = {digest: record.size for digest in digests if (record := self._record(digest))}
        unknown = [digest for digest in digests if digest not in sizes]
        with ThreadPoolExecutor(_CONCURRENT_LOOKUPS) as threads:
            return sizes | dict(zip(unknown, threads.map(self._stored_size, unknown), strict=True))

    def crc32(self, digest: str, size: int) -> int:
        """The CRC-32 of the undamaged file, which must have this size."""
        return _of_size(self._record(digest) or self._verified(digest, size), digest, size).crc32

    def parts(self, digest: str, size: int, start: int, stop: int) -> Iterator[Part]:
        """A range of a file of this size. If it is damaged, raises `LostFile` before the end."""
        if stamp := _of_size(self._verified(digest, size), digest, size).stamp:
            yield FilePart(self._local_path(digest), stamp, start, stop)
        else:
            yield from _range_of(self._store.stream(digest), start, stop)

    def _stored_size(self, digest: str) -> int:
        if (size := self._store.size(digest)) is None:
            raise LostFile(f"The stored file {digest} is missing.")
        return size

    def _local_path(self, digest: str) -> str:
        return self._store.local_path(digest) or f"{self._folder}/{digest}"

    def _record(self, digest: str) -> _Record | None:
        if digest not in self._records:
            with suppress(OSError, ValidationError):
                text = (self._folder / f"{digest}.json").read_bytes()
                self._records[digest] = _Record.model_validate_json(text)
        return self._records.get(digest)

    def _current_record(self, digest: str, size: int) -> _Record | None:
        """The record, unless the file has to be verified again or can now be copied."""
        record, stamp = self._record(digest), _stamp_at(self._local_path(digest))
        if not record or record.stamp != stamp:
            return None
        is_recent = time.time() - record.verified_at < VERIFIED_FOR_SECONDS
        return record if is_recent and (stamp or not self._has_room(size)) else None

    def _verified(self, digest: str, size: int) -> _Record:
        if record := self._current_record(digest, size):
            return record
        with self._lock(digest):
            self._records.pop(digest, None)  # The lock's last holder may have written it.
            if record := self._current_record(digest, size):
                return record
            self._sweep()
            record = self._records[digest] = self._verify(digest, size)
            with suppress(OSError):  # A full disk makes downloads cost more, and stops none.
                (self._folder / f"{digest}.json").write_text(record.model_dump_json())
        return record

    def _verify(self, digest: str, size: int) -> _Record:
        path = Path(self._local_path(digest))
        stamp = _stamp_at(path)
        if self._store.folder:
            return _measure(self._store.stream(digest), stamp)
        with suppress(OSError):
            if stamp:
                with suppress(LostFile):
                    return _measure(verified(file_chunks(path), digest), stamp)
                path.unlink()
            if self._has_room(size):
                return self._copy(digest, path)
        return _measure(self._store.stream(digest), None)

    def _copy(self, digest: str, path: Path) -> _Record:
        partial = path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                file.writelines(self._store.stream(digest))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        record = _measure(file_chunks(path), _stamp_at(path))
        self._copied_bytes += record.size
        return record

    def _has_room(self, size: int) -> bool:
        self._sweep()
        with suppress(OSError):
            spare = shutil.disk_usage(self._folder).free - FREE_BYTES_BESIDE_COPIES
            return size <= min(spare, MAX_COPIES_BYTES - self._copied_bytes)
        return False

    def _sweep(self) -> None:
        """Delete what has not been verified for long, and count the rest."""
        if time.monotonic() - self._swept_at < _SWEEP_SECONDS:
            return
        files: dict[str, os.stat_result] = {}
        for path in self._folder.glob("?" * 64 + "*"):
            with suppress(OSError):
                files[path.name] = path.stat()
        self._copied_bytes, self._swept_at = 0, time.monotonic()
        for name, status in files.items():
            if time.time() - files.get(f"{name}.json", status).st_mtime > _KEPT_FOR_SECONDS:
                (self._folder / name).unlink(missing_ok=True)
                self._records.pop(name.removesuffix(".json"), None)
            else:
                self._copied_bytes += status.st_size

    @contextmanager
    def _lock(self, digest: str) -> Iterator[None]:
        """Waits without polling, as hundreds of downloads may. It only saves repeated work."""
        with ExitStack() as stack:
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                file = stack.enter_context((self._folder / f"{digest[:2]}.lock").open("a"))
                fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _stamp_at(path: Path | str) -> str | None:
    with suppress(OSError):
        return stamp_of(os.stat(path))  # noqa: PTH116
    return None


def _measure(chunks: Iterable[bytes], stamp: str | None) -> _Record:
    size = crc32 = 0
    for chunk in chunks:
        size, crc32 = size + len(chunk), zlib.crc32(chunk, crc32)
    return _Record(size=size, crc32=crc32, stamp=stamp, verified_at=time.time())


def _of_size(record: _Record, digest: str, size: int) -> _Record:
    if record.size != size:
        raise LostFile(f"The stored file {digest} is damaged.")
    return record


def _range_of(chunks: Iterable[bytes], start: int, stop: int) -> Iterator[bytes]:
    """Reads all the chunks before it yields the range's last, since only then does damage show."""
    offset, held = 0, b""
    for chunk in chunks:
        if piece := chunk[max(start - offset, 0) : max(stop - offset, 0)]:
            yield held
            held = piece
        offset += len(chunk)
    yield held
