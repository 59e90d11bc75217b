"""Takes the site's connections, notes when each request has arrived, and passes it to gunicorn.

It is a process of its own, because a busy view holds the GIL: beside the views, it would
read the sockets and the clock late. It never waits for a view or the database while it receives.
"""

import asyncio
import logging
import shutil
import signal
import socket
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import aiohttp
import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from yarl import URL

from pgdl.hosting.request_queues import Kind, RequestQueues
from web.limits import ARCHIVE_TYPES, MULTIPART, max_body_bytes

RECEIPT_HEADER = "PGDL-Receipt"
"""Holds the backend's key, the peer's address and, unless the body is streamed, its arrival."""
STALL_SECONDS = 60

_CHUNK_BYTES = 2**18
_MIN_FREE_BYTES = 2**28
_NOT_FORWARDED = {
    *("connection", "expect", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
    RECEIPT_HEADER.lower(),
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Backend:
    """gunicorn, on a loopback port. It answers only requests that have the `key`."""

    port: int
    processes: int
    key: str = field(repr=False)


class _ReceiveError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def run_front_server(listener: socket.socket, backend: Backend, spool_dir: Path) -> None:
    """Serve until SIGTERM. Bodies that are too large for memory wait in `spool_dir`."""
    logging.getLogger("aiohttp.server").addFilter(_redact_request)
    asyncio.run(_serve(listener, backend, spool_dir))


def _redact_request(record: logging.LogRecord) -> bool:
    """Drop the parser's exception: it quotes the request, whose path may be a secret link."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.exc_info = None
    return True


async def _serve(listener: socket.socket, backend: Backend, spool_dir: Path) -> None:
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=15),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
    ) as session:
        server = web.Server(
            _Proxy(session, backend, spool_dir).handle,
            # A request that meets the close of an idle connection is lost, so the client has to
            # close first. httpx does after 5 s.
            keepalive_timeout=75,
            auto_decompress=False,
            access_log=None,
        )
        runner = web.ServerRunner(server, shutdown_timeout=5)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
        await stopping.wait()
        await runner.cleanup()


class _Proxy:
    def __init__(self, session: aiohttp.ClientSession, backend: Backend, spool_dir: Path) -> None:
        self._session, self._backend, self._spool_dir = session, backend, spool_dir
        self._queues = RequestQueues(backend.processes)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        # The spool outlives the response, which may come before the site has read all of it.
        with SpooledTemporaryFile(_CHUNK_BYTES, dir=str(self._spool_dir)) as spool:
            try:
                upstream = await self._forward(request, spool)
            except _ReceiveError as error:
                return _error_response(error.status, str(error))
            except aiohttp.ClientError as error:
                if isinstance(cause := error.__cause__, _ReceiveError):
                    return _error_response(cause.status, str(cause))
                log.error("gunicorn does not answer", error=type(error).__name__)
                return _error_response(502, "The site does not answer. Try again in a minute.")
            async with upstream:
                return await _send_back(request, upstream)

    async def _forward(self, request: web.BaseRequest, spool: IO[bytes]) -> aiohttp.ClientResponse:
        if not (request.rel_url.raw_path.startswith("/") and request.raw_path.isascii()):
            raise _ReceiveError(400, "That is no address on this site.")
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        limit, length = max_body_bytes(request.content_type), request.content_length
        if request.can_read_body and (
            request.content_type in ARCHIVE_TYPES or (length or 0) > limit
        ):
            # Too large to keep. The site decides whether to read it at all.
            return await self._request_backend("stream", request, _chunks(request), length, None)
        length = await self._receive(request, spool, limit)
        body = _replay(spool) if length else None
        return await self._request_backend(
            _kind_of(request), request, body, length or None, time.time()
        )

    async def _receive(self, request: web.BaseRequest, spool: IO[bytes], limit: int) -> int:
        """Spool the body, and return its length. Stops past the limit; the site then gives 413."""
        async for chunk in _chunks(request):
            # The sender is not known yet, and must not be able to fill the database's disk.
            is_on_disk = spool.tell() + len(chunk) > _CHUNK_BYTES
            if is_on_disk and shutil.disk_usage(self._spool_dir).free < _MIN_FREE_BYTES:
                log.error("the data directory has no room for an upload")
                raise _ReceiveError(503, "The site's disk is full. Tell the organizers.")
            spool.write(chunk)
            if spool.tell() > limit:
                break
        return spool.tell()

    async def _request_backend(
        self,
        kind: Kind,
        request: web.BaseRequest,
        body: AsyncIterator[bytes] | None,
        length: int | None,
        arrived_at: float | None,
    ) -> aiohttp.ClientResponse:
        """Returns with the response's headers, so a slow reader of its body holds up no queue."""
        headers = [pair for pair in _end_to_end(request.headers) if not _is_length(pair[0])]
        headers += [] if length is None else [("Content-Length", str(length))]
        headers += [(RECEIPT_HEADER, f"{self._backend.key},{request.remote},{arrived_at or ''}")]
        url = URL.build(
            scheme="http",
            host="127.0.0.1",
            port=self._backend.port,
            path=request.rel_url.raw_path,
            query_string=request.rel_url.raw_query_string,
            encoded=True,
        )
        async with self._queues.acquire(kind):
            return await self._session.request(
                request.method, url, headers=headers, data=body, allow_redirects=False
            )


def _kind_of(request: web.BaseRequest) -> Kind:
    if request.method in ("GET", "HEAD"):
        return "read"
    return "upload" if request.content_type == MULTIPART else "write"


async def _chunks(request: web.BaseRequest) -> AsyncIterator[bytes]:
    try:
        while True:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await request.content.readany()
            if not chunk:
                return
            yield chunk
    except TimeoutError:
        raise _ReceiveError(408, f"Nothing came for {STALL_SECONDS} s. Send it again.") from None
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        raise _ReceiveError(400, "The request broke off. Send it again.") from None


async def _replay(spool: IO[bytes]) -> AsyncIterator[bytes]:
    spool.seek(0)
    while chunk := spool.read(_CHUNK_BYTES):
        yield chunk


async def _send_back(
    request: web.BaseRequest, upstream: aiohttp.ClientResponse
) -> web.StreamResponse:
    response = web.StreamResponse(status=upstream.status, headers=_end_to_end(upstream.headers))
    try:
        await response.prepare(request)
        async for chunk in upstream.content.iter_any():
            await response.write(chunk)
    except (aiohttp.ClientError, ConnectionError):
        if request.transport:  # A download that failed must not look whole.
            request.transport.abort()
    return response


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers to forward. Not those with an underscore, which WSGI would take for a hyphen."""
    return [
        (name, value)
        for name, value in headers.items()
        if name.lower() not in _NOT_FORWARDED and "_" not in name
    ]


def _is_length(header: str) -> bool:
    return header.lower() == "content-length"


def _error_response(status: int, message: str) -> web.Response:
    response = web.json_response({"message": message}, status=status)
    response.force_close()
    return response
