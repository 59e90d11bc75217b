"""Fetches a file with progress, and goes on from where an earlier attempt broke off."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import click
import httpx

from pgdl.client import ApiError
from tasks_data.base.errors import InputError

Request = Callable[[dict[str, str]], AbstractContextManager[httpx.Response]]
"""Sends the request with these headers."""

_PAUSES_SECONDS = (0.2, 1, 2, 4, 8, 15)


class PartialFile:
    """A download in `folder`, with the ETag of the version that it is a part of."""

    def __init__(self, folder: Path) -> None:
        self.path, self._etag_path = folder / "archive.zip", folder / "etag"

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def etag(self) -> str:
        return self._etag_path.read_text("latin-1") if self._etag_path.exists() else ""

    def start_over(self, etag: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"")
        self._etag_path.write_text(etag, "latin-1")


def fetch(request: Request, partial: PartialFile, known_etag: str, label: str) -> bool:
    """Complete the file, or return False if the site's still has the `known_etag`.

    It tries again after an outage, and gives up when several attempts in a row get no further.
    """
    furthest, failures = partial.size, 0
    while True:
        try:
            return _attempt(request, partial, known_etag, label)
        except ApiError as error:
            if not error.is_temporary:
                raise
            if partial.size > furthest:
                furthest, failures = partial.size, 0
            if failures == len(_PAUSES_SECONDS):
                raise ApiError(
                    f"{label} keeps breaking off after {partial.size:,} bytes. {error}\n"
                    "Run the command again to resume. If it stops there again, tell the "
                    "organizers: the site's copy may be damaged."
                ) from error
        click.echo(f"{label} broke off. Trying again.", err=True)
        time.sleep(_PAUSES_SECONDS[failures])
        failures += 1


def _attempt(request: Request, partial: PartialFile, known_etag: str, label: str) -> bool:
    headers = {"If-None-Match": known_etag} if known_etag else {}
    start = max(partial.size - 1, 0)  # So the range is not empty, even if the file is complete.
    if start and partial.etag:
        headers |= {"Range": f"bytes={start}-", "If-Range": partial.etag}
    with request(headers) as response:
        if response.status_code == httpx.codes.NOT_MODIFIED:
            return False
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            start = 0
            partial.start_over(response.headers.get("ETag", ""))
        left = int(response.headers.get("Content-Length", 0))
        _require_room(partial.path.parent, start + 2 * left, label)
        _receive(response, partial.path, start, start + left, label)
    return True


def _require_room(folder: Path, needed: int, label: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{label} needs {needed / 1e9:.1f} GB while it is unpacked, and {free / 1e9:.1f} GB "
            "is free. Choose another disk with --out."
        )


def _receive(response: httpx.Response, path: Path, start: int, size: int, label: str) -> None:
    """`size` is 0 if the site does not say."""
    label += f", {size / 1e6:,.1f} MB" if size else ""
    label += f", resuming at {start / size:.0%}" if start else ""
    with (
        path.open("r+b") as file,
        click.progressbar(length=size - start, label=label, file=sys.stderr) as bar,
    ):
        file.seek(start)
        for chunk in response.iter_bytes():
            bar.update(file.write(chunk))
