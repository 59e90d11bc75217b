"""Zips of any size, written as they are sent."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile, ZipInfo

Member = tuple[str, Iterable[bytes]]


@dataclass(frozen=True)
class Download:
    """Its chunks need no database session."""

    filename: str
    chunks: Iterable[bytes]


def zipped(filename: str, members: Iterable[Member]) -> Download:
    return Download(filename, _chunks(members))


def _chunks(members: Iterable[Member]) -> Iterator[bytes]:
    pipe = _Pipe()
    with ZipFile(pipe, "w") as archive:
        for name, chunks in members:
            member = ZipInfo(name)
            member.external_attr = 0o100644 << 16
            with archive.open(member, "w", force_zip64=True) as file:
                for chunk in chunks:
                    file.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    """It cannot seek, so zipfile writes each size after its file."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)
