"""Streams downloads and uploaded archives, which may be too large for memory."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import IO, TypeVar
from urllib.parse import quote

from flask import Response, current_app, request

from competition.base.download import Download
from competition.base.errors import RequestError
from web.limits import ARCHIVE_TYPES

View = TypeVar("View", bound=Callable[..., object])

ARRIVED_AT = "pgdl.arrived_at"
"""The WSGI environment's key for a request's time of arrival. No header can set it."""

_CHUNK_BYTES = 2**20
_ZIP_START, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
_ZIP_END_BYTES = 22 + 2**16  # The last record, and the longest comment.
_TYPES = {
    "zip": "application/zip",
    "csv": "text/csv",
    "json": "application/json",
    "yaml": "text/plain",
}


def send(download: Download) -> Response:
    """A response that streams a file as an attachment."""
    disposition = f"attachment; filename*=UTF-8''{quote(download.filename, safe='')}"
    return Response(
        download.chunks,
        mimetype=_TYPES[download.filename.rpartition(".")[2]],
        headers={"Content-Disposition": disposition},
    )


def arrival_time() -> datetime:
    """When the request's last byte reached the site, however long it has waited since.

    Under a server that does not say, it is the present, so read the body first.
    """
    return request.environ.get(ARRIVED_AT) or datetime.now(UTC)


def takes_archive(view: View) -> View:
    """Marks a view that reads its body through `body_chunks`."""
    vars(view)["takes_archive"] = True
    return view


def is_archive_upload() -> bool:
    view = current_app.view_functions.get(request.endpoint or "")
    return request.mimetype in ARCHIVE_TYPES and hasattr(view, "takes_archive")


def body_chunks() -> Iterator[bytes]:
    """The request's body. It may be read on another thread, and raises if it was cut short."""
    if not is_archive_upload():
        raise RequestError("Send the zip itself as the body, with Content-Type: application/zip.")
    return _whole_archive(request.stream, request.content_length)


def _whole_archive(stream: IO[bytes], length: int | None) -> Iterator[bytes]:
    """Yield the body, then raise if the connection dropped or the zip itself is truncated."""
    received, start, end = 0, b"", b""
    while chunk := stream.read(_CHUNK_BYTES):
        received += len(chunk)
        start += chunk[: len(_ZIP_START) - len(start)]
        end = (end + chunk[-_ZIP_END_BYTES:])[-_ZIP_END_BYTES:]
        yield chunk
    if length is not None and received < length:
        raise RequestError(
            f"The upload broke off after {received:,} of {length:,} bytes. Send it again."
        )
    if _ZIP_START.startswith(start) and _ZIP_END not in end:
        raise RequestError(
            f"The zip is cut short: it ends after {received:,} bytes. Send all of it."
        )
