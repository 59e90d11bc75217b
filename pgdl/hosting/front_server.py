"""Takes the site's connections, notes when each request has arrived, and passes it to gunicorn.

It is a process of its own, because a busy view holds the GIL: beside the views, it would
read the sockets and the clock late. It never waits for a view or the database while it receives.
"""

import asyncio
import logging
import signal
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import aiohttp
import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from yarl import URL

from pgdl.hosting.request_bodies import ReceiveError, Spools
from pgdl.hosting.request_queues import Kind, RequestQueues
from pgdl.hosting.responses import end_to_end, send_back
from pgdl.hosting.stalled_readers import WatchingServer
from web.limits import ARCHIVE_TYPES, MAX_FORM_BYTES, MULTIPART, max_body_bytes

RECEIPT_HEADER = "PGDL-Receipt"
"""Holds the backend's key, the peer's address and, unless the body is streamed, its arrival."""
STALL_SECONDS = 60
"""For a body that does not go on, and for a response that is not read."""
IDLE_SECONDS = 75
"""For a request's headers. A request that meets the close of an idle connection is lost, so the
client has to close first. httpx does after 5 s."""

_BUFFER_BYTES = 2**16
_DOWNLOAD_ENDINGS = ("/archive", ".zip")
_REPLACED_HEADERS = ("content-length", RECEIPT_HEADER.lower())

log = structlog.get_logger()


@dataclass(frozen=True)
class Backend:
    """gunicorn, on a loopback port. It answers only requests that have the `key`."""

    port: int
    processes: int
    key: str = field(repr=False)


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
        read_bufsize=_BUFFER_BYTES,
    ) as session:
        server = WatchingServer(
            _Proxy(session, backend, spool_dir).handle,
            stall_seconds=STALL_SECONDS,
            keepalive_timeout=IDLE_SECONDS,
            read_bufsize=_BUFFER_BYTES,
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
        self._session, self._backend = session, backend
        self._spools = Spools(spool_dir, STALL_SECONDS)
        self._queues = RequestQueues(backend.processes)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        # The spool outlives the response, which may come before the site has read all of it.
        with self._spools.open() as spool:
            try:
                upstream = await self._forward(request, spool)
            except ReceiveError as error:
                return _error_response(error.status, str(error))
            except aiohttp.ClientError as error:
                if isinstance(cause := error.__cause__, ReceiveError):
                    return _error_response(cause.status, str(cause))
                log.error("gunicorn does not answer", error=type(error).__name__)
                return _error_response(502, "The site does not answer. Try again in a minute.")
            async with upstream:
                return await send_back(request, upstream)

    async def _forward(self, request: web.BaseRequest, spool: IO[bytes]) -> aiohttp.ClientResponse:
        if not (request.rel_url.raw_path.startswith("/") and request.raw_path.isascii()):
            raise ReceiveError(400, "That is no address on this site.")
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        limit, length = max_body_bytes(request.content_type), request.content_length
        is_archive = request.method == "POST" and request.content_type in ARCHIVE_TYPES
        if is_archive or (length or 0) > limit:
            # Too large to keep, so the site decides whether to read it at all. First comes all
            # that any other view would read, so only an accepted archive makes a thread wait.
            await self._spools.receive(request, spool, MAX_FORM_BYTES + _BUFFER_BYTES)
            chunks = self._spools.stream(request, spool)
            return await self._request_backend(request, chunks, length, None)
        length = await self._spools.receive(request, spool, limit)  # Past it, the site gives 413.
        body, arrived_at = self._spools.replay(spool) if length else None, time.time()
        async with self._queues.acquire(_kind_of(request)):
            return await self._request_backend(request, body, length or None, arrived_at)

    async def _request_backend(
        self,
        request: web.BaseRequest,
        body: AsyncIterator[bytes] | None,
        length: int | None,
        arrived_at: float | None,
    ) -> aiohttp.ClientResponse:
        """Returns with the response's headers, so a slow reader of its body holds up no queue."""
        headers = [
            pair for pair in end_to_end(request.headers) if pair[0].lower() not in _REPLACED_HEADERS
        ]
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
        return await self._session.request(
            request.method, url, headers=headers, data=body, allow_redirects=False
        )


def _kind_of(request: web.BaseRequest) -> Kind:
    if request.method in ("GET", "HEAD"):
        return "download" if request.path.endswith(_DOWNLOAD_ENDINGS) else "read"
    return "upload" if request.content_type == MULTIPART else "write"


def _error_response(status: int, message: str) -> web.Response:
    response = web.json_response({"message": message}, status=status)
    response.force_close()
    return response
