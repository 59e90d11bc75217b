"""Files to send to a client, and zips of any size that are written while they are sent."""

import stat
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from stream_zip import ZIP_64, stream_zip

from competition.base.file_part import Part, read_parts

_DATE = datetime(1980, 1, 1, tzinfo=UTC)
_MODE = stat.S_IFREG | 0o644

Member = tuple[str, Iterable[bytes]]
"""A file in a zip: its path and its chunks."""


@dataclass(frozen=True)
class Download:
    """A file to send. Its chunks can be read after the database session has closed."""

    filename: str
    chunks: Iterable[bytes]


@dataclass(frozen=True)
class ResumableDownload(Download):
    """`parts(start, stop)` gives any range of it. The same `etag` means the same bytes."""

    size: int
    etag: str
    parts: Callable[[int, int], Iterable[Part]]

    @classmethod
    def of(
        cls, filename: str, size: int, etag: str, parts: Callable[[int, int], Iterable[Part]]
    ) -> Self:
        return cls(filename, read_parts(parts(0, size)), size, etag, parts)


def zipped(filename: str, members: Iterable[Member]) -> Download:
    """An uncompressed zip of these members, which holds one chunk in memory at a time.

    The same members give the same bytes: each has mode 644 and the date 1980-01-01.
    """
    files = ((name, _DATE, _MODE, ZIP_64, chunks) for name, chunks in members)
    # Deflate at level 0 only frames the bytes. A stored member would be held in memory whole.
    chunks = stream_zip(
        files,
        get_compressobj=lambda: zlib.compressobj(0, wbits=-zlib.MAX_WBITS),
        extended_timestamps=False,
    )
    return Download(filename, chunks)
