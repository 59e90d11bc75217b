"""Files that are too large to hold in memory, on their way in and out."""

from collections.abc import Callable, Iterator
from typing import TypeVar
from urllib.parse import quote

from flask import Response, current_app, request

from competition.errors import Refusal
from competition.zipping import Download

View = TypeVar("View", bound=Callable[..., object])

_CHUNK_BYTES = 2**20
_ARCHIVE_TYPES = ("application/zip", "application/octet-stream")
_TYPES = {
    "zip": "application/zip",
    "csv": "text/csv",
    "json": "application/json",
    "yaml": "text/plain",
}


def send(download: Download) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(download.filename, safe='')}"
    return Response(
        download.chunks,
        mimetype=_TYPES[download.filename.rpartition(".")[2]],
        headers={"Content-Disposition": disposition},
    )


def takes_archive(view: View) -> View:
    """Marks a view that reads its body through `body_chunks`."""
    vars(view)["takes_archive"] = True
    return view


def archive_is_expected() -> bool:
    view = current_app.view_functions.get(request.endpoint or "")
    return request.mimetype in _ARCHIVE_TYPES and hasattr(view, "takes_archive")


def body_chunks() -> Iterator[bytes]:
    """The request's body. It may be read on another thread."""
    if not archive_is_expected():
        raise Refusal("Send the zip itself as the body, with Content-Type: application/zip.")
    stream = request.stream
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")
