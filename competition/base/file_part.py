"""A range of a verified local file, which a server can send without reading it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class FilePart:
    """`stamp` is the file's `stamp_of` from when its content was verified."""

    path: str
    stamp: str
    start: int
    stop: int

    def open(self) -> IO[bytes]:
        return Path(self.path).open("rb", buffering=0)

    def read(self, file: IO[bytes], start: int, stop: int) -> bytes:
        """These bytes of the open file. Raises `OSError` if it changed since it was verified."""
        content = os.pread(file.fileno(), stop - start, start)
        if len(content) != stop - start or stamp_of(os.fstat(file.fileno())) != self.stamp:
            raise OSError(f"{self.path} changed while it was being sent.")
        return content


Part = bytes | FilePart


def stamp_of(status: os.stat_result) -> str:
    """Changes with every write to the file, even one that puts its modification time back."""
    return f"{status.st_size}-{status.st_ctime_ns}"


def read_parts(parts: Iterable[Part]) -> Iterator[bytes]:
    for part in parts:
        if isinstance(part, bytes):
            yield part
            continue
        with part.open() as file:
            for start in range(part.start, part.stop, _CHUNK_BYTES):
                yield part.read(file, start, min(start + _CHUNK_BYTES, part.stop))
