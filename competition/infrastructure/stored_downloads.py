"""Downloads of stored files, alone or in a zip, of which any range can be sent.

A zip is never written to a disk. It is its headers, with the stored files between them.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial

from competition.base import zip_records
from competition.base.download import ResumableDownload
from competition.base.file_part import Part
from competition.infrastructure.download_cache import DownloadCache
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import digest_of

Content = str | bytes
"""A stored file's digest, or a small file's bytes."""

_Segment = tuple[int, Callable[[int, int], Iterable[Part]]]
"""A length, and what gives a range within it."""

_LAYOUT_VERSION = 1  # Part of the ETag. Raise it if the same members come to give other bytes.


def stored_file(platform: Platform, filename: str, digest: str) -> ResumableDownload:
    files = platform.download_cache
    size = files.sizes([digest])[digest]
    return ResumableDownload.of(filename, size, digest, partial(files.parts, digest, size))


def stored_zip(
    platform: Platform, filename: str, members: Mapping[str, Content]
) -> ResumableDownload:
    """An uncompressed zip of these contents, by path. No stored file is read until it is due."""
    archive = _Zip(platform.download_cache, members)
    return ResumableDownload.of(filename, archive.size, archive.etag, archive.parts)


class _Zip:
    def __init__(self, files: DownloadCache, members: Mapping[str, Content]) -> None:
        self._files, self._members = files, members
        self._sizes = files.sizes({each for each in members.values() if isinstance(each, str)})
        self._crc32_of_bytes = cache(zlib.crc32)  # A task's models often have the same code.
        self._segments = list(self._lay_out())
        self.size = sum(length for length, _ in self._segments)
        digest = cache(digest_of)
        listing = [
            (path, digest(each) if isinstance(each, bytes) else each, self._size(each))
            for path, each in members.items()
        ]
        self.etag = digest_of(json.dumps([_LAYOUT_VERSION, listing]).encode())

    def parts(self, start: int, stop: int) -> Iterator[Part]:
        offset = 0
        for length, read in self._segments:
            first, last = max(start - offset, 0), min(stop - offset, length)
            if first < last:
                yield from read(first, last)
            offset += length

    def _lay_out(self) -> Iterator[_Segment]:
        offset, header_offsets = 0, []
        for path, content in self._members.items():
            size = self._size(content)
            header = self._record(partial(zip_records.local_header, path, size), content)
            yield header
            yield size, partial(self._content, content)
            header_offsets.append(offset)
            offset += header[0] + size
        directory_start = offset
        for (path, content), at in zip(self._members.items(), header_offsets, strict=True):
            make = partial(zip_records.directory_entry, path, self._size(content), header_offset=at)
            yield (entry := self._record(make, content))
            offset += entry[0]
        end = zip_records.directory_end(len(self._members), directory_start, offset)
        yield len(end), partial(self._content, end)

    def _record(self, make: Callable[[int], bytes], content: Content) -> _Segment:
        """A record that holds the content's CRC-32, which is not needed for its length."""
        return len(make(0)), lambda start, stop: [make(self._crc32(content))[start:stop]]

    def _content(self, content: Content, start: int, stop: int) -> Iterable[Part]:
        if isinstance(content, bytes):
            return [content[start:stop]]
        return self._files.parts(content, self._sizes[content], start, stop)

    def _size(self, content: Content) -> int:
        return len(content) if isinstance(content, bytes) else self._sizes[content]

    def _crc32(self, content: Content) -> int:
        if isinstance(content, bytes):
            return self._crc32_of_bytes(content)
        return self._files.crc32(content, self._sizes[content])
