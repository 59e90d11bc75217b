"""Streams downloads and uploaded archives, which may be too large for memory."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import IO, TypeVar
from urllib.parse import quote

from flask import Response, current_app, request
from werkzeug.exceptions import PreconditionFailed, RequestedRangeNotSatisfiable

from competition.base.download import Download, ResumableDownload
from competition.base.errors import RequestError
from competition.base.file_part import read_parts
from web.context import db_session
from web.limits import ARCHIVE_TYPES

View = TypeVar("View", bound=Callable[..., object])

ARRIVED_AT = "pgdl.arrived_at"
"""The WSGI environment's key for a request's time of arrival. No header can set it."""
SEND_PARTS = "pgdl.send_parts"
"""Its key for a function of a download's parts and headers. With the body that this returns, the
server sends the parts itself."""
END_TURN = "pgdl.end_turn"
"""Its key for a function to call when a view starts to wait for its client."""

_CHUNK_BYTES = 2**16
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
    response = Response(
        download.chunks,
        mimetype=_TYPES[download.filename.rpartition(".")[2]],
        headers={"Content-Disposition": disposition},
    )
    if isinstance(download, ResumableDownload):
        _make_conditional(response, download)
    return response


def _make_conditional(response: Response, download: ResumableDownload) -> None:
    """Werkzeug's own method would read all that comes before a range."""
    if request.if_match and download.etag not in request.if_match:
        raise PreconditionFailed("The file has changed. Download it from the start.")
    response.set_etag(download.etag)
    response.accept_ranges = "bytes"
    if request.if_none_match.contains_weak(download.etag):
        response.status_code = 304
        return
    start, stop = 0, download.size
    if wanted := _requested_range(download):
        start, stop = wanted
        response.status_code = 206
        response.headers["Content-Range"] = f"bytes {start}-{stop - 1}/{download.size}"
    response.content_length = stop - start
    if request.method != "HEAD":
        parts, send_parts = download.parts(start, stop), request.environ.get(SEND_PARTS)
        response.response = send_parts(parts, response.headers) if send_parts else read_parts(parts)


def _requested_range(download: ResumableDownload) -> tuple[int, int] | None:
    """None means the whole file: for no range, several, or one of another version of the file."""
    asked, etag, size = request.range, f'"{download.etag}"', download.size
    if not asked or asked.units != "bytes" or len(asked.ranges) > 1:
        return None
    if request.headers.get("If-Range", etag) != etag:
        return None
    start, stop, _ = slice(*asked.ranges[0]).indices(size)
    if start >= stop:
        raise RequestedRangeNotSatisfiable(size, description=f"The file has {size:,} bytes.")
    return start, stop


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
    db_session().commit()  # Gives back its connection, since the body may take hours.
    end_turn = request.environ.get(END_TURN, lambda: None)
    return _whole_archive(request.stream, request.content_length, end_turn)


def _whole_archive(
    stream: IO[bytes], length: int | None, end_turn: Callable[[], None]
) -> Iterator[bytes]:
    """Yield the body, then raise if the connection dropped or the zip itself is truncated."""
    end_turn()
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
