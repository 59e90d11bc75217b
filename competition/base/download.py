"""Files to send to a client, and zips of any size that are written while they are sent."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile, ZipInfo

Member = tuple[str, Iterable[bytes]]
"""A file in a zip: its path and its chunks."""


@dataclass(frozen=True)
class Download:
    """A file to send. Its chunks can be read after the database session has closed."""

    filename: str
    chunks: Iterable[bytes]


def zipped(filename: str, members: Iterable[Member]) -> Download:
    """An uncompressed zip of these members, which holds one chunk in memory at a time.

    The same members give the same bytes: each has mode 644 and the date 1980-01-01.
    """
    return Download(filename, _stream_zip(members))


def _stream_zip(members: Iterable[Member]) -> Iterator[bytes]:
    buffer = _WriteBuffer()
    with ZipFile(buffer, "w") as archive:
        for name, chunks in members:
            member = ZipInfo(name)
            member.external_attr = 0o100644 << 16
            with archive.open(member, "w", force_zip64=True) as file:
                for chunk in chunks:
                    file.write(chunk)
                    yield buffer.drain()
    yield buffer.drain()


class _WriteBuffer(io.RawIOBase):
    """Collects what zipfile writes. It cannot seek, so zipfile writes each size after its file."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)
