"""Drops a connection whose client has stopped reading."""

import asyncio
import socket
import struct
from contextlib import suppress
from typing import Any

from aiohttp import web

# From Linux's `struct tcp_info`: tcpi_unacked, tcpi_bytes_acked and tcpi_notsent_bytes.
_TCP_INFO = struct.Struct("=24xI92xQ16xI")
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_CHECKS_PER_TIMEOUT = 6
_MAX_UNSENT_BYTES = 2**19


class WatchingServer(web.Server):
    """Asks the kernel what each client has taken.

    A timeout around a write could not tell a slow reader from a stalled one, and would miss what
    is still unsent when a response ends.
    """

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_seconds = stall_seconds
        self._watches: dict[object, asyncio.Task[None]] = {}

    def connection_made(self, handler: Any, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        connection = transport.get_extra_info("socket")
        self._watches[handler] = asyncio.create_task(_watch(connection, self._stall_seconds))

    def connection_lost(self, handler: Any, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._watches.pop(handler).cancel()


async def _watch(connection: socket.socket, stall_seconds: float) -> None:
    with suppress(OSError):  # The client has gone.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _MAX_UNSENT_BYTES)
        stalled_checks, stalled_at = 0, None
        while stalled_checks < _CHECKS_PER_TIMEOUT:
            await asyncio.sleep(stall_seconds / _CHECKS_PER_TIMEOUT)
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
            in_flight, taken, unsent = _TCP_INFO.unpack(info)
            stalled_checks = stalled_checks + 1 if taken == stalled_at else 0
            stalled_at = taken if in_flight or unsent else None
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        # Whatever writes to it now fails, and closes it. Closing it here would strand `sendfile`.
        connection.shutdown(socket.SHUT_RDWR)
