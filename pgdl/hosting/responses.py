"""Passes gunicorn's responses on to the clients.

For a download of stored files, gunicorn's body only lists the parts to send. The kernel then sends
the files, so a download costs almost no CPU, and a slow one holds no thread.
"""

import asyncio
import json
import re
import struct
import time
from collections.abc import Iterable, Iterator, Mapping, MutableMapping

import aiohttp
import structlog
from aiohttp import web

from competition.base.file_part import FilePart, Part

_PARTS_HEADER = "PGDL-Parts"
"""Marks a body that lists parts, and holds their total length."""
_FRAME = struct.Struct("!?I")
"""Whether a `FilePart` follows, as JSON, or else plain bytes; and how many bytes."""
_BATCH_BYTES, _BATCH_SECONDS = 2**18, 0.1
_TAIL_BYTES = 2**12
_HOP_BY_HOP = {
    "connection",
    "expect",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}

log = structlog.get_logger()


def list_parts(parts: Iterable[Part], headers: MutableMapping[str, str]) -> Iterator[bytes]:
    """In gunicorn: the body that has the front server send these parts. It changes `headers`."""
    headers[_PARTS_HEADER] = headers.pop("Content-Length")
    return _frames(parts)


def _frames(parts: Iterable[Part]) -> Iterator[bytes]:
    yield _FRAME.pack(False, 0)  # Sends the headers, which ends the request's turn in its queue.
    batch, sent_at = bytearray(), time.monotonic()
    for part in parts:
        is_file = isinstance(part, FilePart)
        content = part if isinstance(part, bytes) else json.dumps(vars(part)).encode()
        batch += _FRAME.pack(is_file, len(content)) + content
        if len(batch) >= _BATCH_BYTES or time.monotonic() - sent_at > _BATCH_SECONDS:
            yield bytes(batch)
            batch, sent_at = bytearray(), time.monotonic()
    yield bytes(batch)


async def send_back(
    request: web.BaseRequest, upstream: aiohttp.ClientResponse
) -> web.StreamResponse:
    response = web.StreamResponse(status=upstream.status, headers=end_to_end(upstream.headers))
    if length := response.headers.pop(_PARTS_HEADER, None):
        response.content_length = int(length)
    try:
        await response.prepare(request)
        if length:
            await _send_parts(request, response, upstream.content, int(length))
        else:
            async for chunk in upstream.content.iter_any():
                await response.write(chunk)
    except (aiohttp.ClientError, EOFError, OSError) as error:
        if not isinstance(error, aiohttp.ClientError | EOFError | ConnectionError | TimeoutError):
            log.error("a download failed", error=str(error))
        if request.transport:  # A download that failed must not look whole.
            request.transport.abort()
    return response


async def _send_parts(
    request: web.BaseRequest, response: web.StreamResponse, frames: aiohttp.StreamReader, left: int
) -> None:
    while left:
        is_file, size = _FRAME.unpack(await frames.readexactly(_FRAME.size))
        content = await frames.readexactly(size)
        if is_file:
            part = FilePart(**json.loads(content))
            await _send_file(request, response, part)
            size = part.stop - part.start
        else:
            await response.write(content)
        left -= size


async def _send_file(
    request: web.BaseRequest, response: web.StreamResponse, part: FilePart
) -> None:
    """The last bytes go out only if the file has not changed since it was verified."""
    # Whoever took over gunicorn's port must not get the database or the secret key.
    if not re.fullmatch("[0-9a-f]{64}", part.path.rpartition("/")[2]):
        raise PermissionError(f"{part.path} is not a stored file.")
    tail = max(part.start, part.stop - _TAIL_BYTES)
    with part.open() as file:
        if tail > part.start:
            part.read(file, part.start, part.start)  # Raises before anything wrong is sent.
            if request.transport is None or request.transport.is_closing():
                raise ConnectionResetError
            loop = asyncio.get_running_loop()
            await loop.sendfile(request.transport, file, part.start, tail - part.start)
        await response.write(part.read(file, tail, part.stop))


def end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers to forward. Not those with an underscore, which WSGI would take for a hyphen."""
    return [
        (name, value)
        for name, value in headers.items()
        if name.lower() not in _HOP_BY_HOP and "_" not in name
    ]
