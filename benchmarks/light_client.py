"""An HTTP client that takes little CPU from the site beside it. A response must have a length."""

import asyncio
import io
import time
from collections.abc import Mapping
from dataclasses import dataclass
from zipfile import ZipFile

from benchmarks.crowded_site import PHASE, token_of
from tests.support.site import MEASURE

_BOUNDARY = "a-boundary-that-no-upload-holds"


@dataclass(frozen=True)
class Reply:
    """A `status` of 0 means that the connection failed. The times are since the epoch."""

    status: int
    headers: dict[str, str]
    body: bytes
    started_at: float
    sent_at: float
    ended_at: float

    @property
    def seconds(self) -> float:
        return self.ended_at - self.started_at


def get(path: str, headers: Mapping[str, str] = {}) -> bytes:
    return request_head("GET", path, headers)


def entry_zip(data: bytes) -> bytes:
    """A zip of a measure and this data."""
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("complexity.py", MEASURE)
        archive.writestr("data.bin", data)
    return buffer.getvalue()


def upload(team: int, data: bytes) -> bytes:
    """The request that uploads `entry_zip` of this data."""
    start = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="entry.zip"'
    body = f"{start}\r\n\r\n".encode() + entry_zip(data) + f"\r\n--{_BOUNDARY}--\r\n".encode()
    headers = token_of(team) | {
        "Content-Type": f"multipart/form-data; boundary={_BOUNDARY}",
        "Content-Length": str(len(body)),
    }
    return request_head("POST", f"/api/v1{PHASE}/submissions", headers) + body


def request_head(method: str, path: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *lines, "", ""]).encode()


class Client:
    """One connection to a loopback port, which is opened when it is needed."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(self, request: bytes) -> Reply:
        started_at = time.time()
        try:
            self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
            reader, writer = self._streams
            writer.write(request)
            await writer.drain()
            sent_at = time.time()
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {name.lower(): value for name, value in (n.split(": ", 1) for n in lines)}
            status = int(first.split()[1])
            body = (
                b"" if status == 304 else await reader.readexactly(int(headers["content-length"]))
            )
        except (OSError, EOFError):
            self.close()
            return Reply(0, {}, b"", started_at, started_at, time.time())
        if headers.get("connection") == "close":
            self.close()
        return Reply(status, headers, body, started_at, sent_at, time.time())

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None
