"""A fork server in a running container, reached through the engine's stream of frames."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import wait
from typing import Any

from docker.errors import NotFound

from ingestion_program.sandboxes.docker.engine import REMOVAL_SECONDS, open_engine, remove_container

_FRAME_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class ContainerSandbox:
    """A `Sandbox` over the socket that is attached to a container."""

    def __init__(self, identifier: str, attachment: Any) -> None:
        self._id = identifier
        self._attachment = attachment
        self._socket: socket.socket = attachment._sock
        self._frames = b""
        self._errors = b""
        self._has_died = False

    def send(self, data: bytes) -> None:
        with suppress(ConnectionError):
            self._socket.sendall(data)

    def receive(self, timeout_seconds: float) -> bytes | None:
        if not wait([self._socket], timeout_seconds):  # `select` stops at descriptor 1,023.
            return None
        data = b""
        with suppress(ConnectionError):
            data = self._socket.recv(65536)
        self._has_died = not data
        self._frames += data
        return b"" if self._has_died else b"".join(self._standard_output()) or None

    def exceeded_memory(self) -> bool:
        """Whether the kernel killed the server for memory. The server itself reports a child."""
        if not self._has_died:
            return False
        with open_engine() as client:
            # The container may be gone already. The engine's latest events outlast it.
            with suppress(NotFound):
                client.api.wait(self._id, timeout=REMOVAL_SECONDS, condition="removed")
            filters = {"container": self._id, "event": "oom"}
            now: Any = time.time()  # The engine takes a fraction, whatever the client's types say.
            events = client.api.events(since=1, until=now, filters=filters, decode=True)
            with closing(events):
                return any(events)

    def diagnostics(self) -> str:
        return self._errors.decode(errors="replace")

    def close(self) -> None:
        try:
            with open_engine() as client:
                remove_container(client, self._id)
        finally:
            self._attachment._response.close()
            self._socket.close()

    def _standard_output(self) -> Iterator[bytes]:
        while len(self._frames) >= _FRAME_HEADER.size:
            stream, size = _FRAME_HEADER.unpack_from(self._frames)
            end = _FRAME_HEADER.size + size
            if len(self._frames) < end:
                return
            payload, self._frames = self._frames[_FRAME_HEADER.size : end], self._frames[end:]
            if stream == _STDOUT:
                yield payload
            else:
                self._errors = (self._errors + payload)[-4000:]
