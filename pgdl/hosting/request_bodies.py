"""Receives requests' bodies, and keeps them until they are passed on."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError

from web.limits import MIN_FREE_BYTES

_MEMORY_BYTES = 2**18
_REPLAY_BYTES = 2**16

log = structlog.get_logger()


class ReceiveError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Spools:
    """Bodies that are too large for memory wait in `folder`.

    Their senders are not known yet, and must be able neither to fill the database's disk nor to
    keep others' uploads out. So unfinished bodies share half of the room that the disk can spare,
    and when that runs out, the largest is refused.
    """

    def __init__(self, folder: Path, stall_seconds: float) -> None:
        self._folder, self._stall_seconds = folder, stall_seconds
        self._unfinished: dict[IO[bytes], web.BaseRequest] = {}
        self._unfinished_bytes = 0

    def open(self) -> "SpooledTemporaryFile[bytes]":
        return SpooledTemporaryFile(_MEMORY_BYTES, dir=str(self._folder))

    async def receive(self, request: web.BaseRequest, spool: IO[bytes], limit: int) -> int:
        """Spool the body, and return how many bytes that is. Stops once it is past the limit."""
        with self._counting(request, spool):
            while spool.tell() <= limit and (chunk := await self._next_chunk(request)):
                if spool in self._unfinished and spool.tell() + len(chunk) > _MEMORY_BYTES:
                    self._make_room()
                if spool not in self._unfinished:
                    break
                self._unfinished_bytes += spool.write(chunk)
                del chunk  # The next may be a minute away.
            if spool not in self._unfinished:  # It may have been refused just as its end came.
                raise _disk_is_full()
        return spool.tell()

    async def replay(self, spool: IO[bytes]) -> AsyncIterator[bytes]:
        spool.seek(0)
        while chunk := spool.read(_REPLAY_BYTES):
            yield chunk

    async def stream(self, request: web.BaseRequest, spool: IO[bytes]) -> AsyncIterator[bytes]:
        """What was spooled, and then the rest as it arrives."""
        async for chunk in self.replay(spool):
            yield chunk
        spool.truncate(0)
        while chunk := await self._next_chunk(request):
            yield chunk

    @contextmanager
    def _counting(self, request: web.BaseRequest, spool: IO[bytes]) -> Iterator[None]:
        self._unfinished[spool] = request
        try:
            yield
        finally:
            if self._unfinished.pop(spool, None) is not None:
                self._unfinished_bytes -= spool.tell()

    def _make_room(self) -> None:
        """Refuse the largest unfinished body if they take too much. That may be the caller's."""
        if shutil.disk_usage(self._folder).free - MIN_FREE_BYTES >= self._unfinished_bytes:
            return
        log.error("the data directory has no room for an upload")
        largest = max(self._unfinished, key=lambda spool: spool.tell())
        self._unfinished_bytes -= largest.tell()
        self._unfinished.pop(largest).content.set_exception(_disk_is_full())
        largest.truncate(0)

    async def _next_chunk(self, request: web.BaseRequest) -> bytes:
        try:
            async with asyncio.timeout(self._stall_seconds):
                return await request.content.readany()
        except TimeoutError:
            message = f"Nothing came for {self._stall_seconds} s. Send it again."
            raise ReceiveError(408, message) from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise ReceiveError(400, "The request broke off. Send it again.") from None


def _disk_is_full() -> ReceiveError:
    return ReceiveError(503, "The site's disk is full. Tell the organizers.")
