"""A backup's file: a tar that is written and read in one pass, so that it can be a pipe.

`pgdl-backup.json` comes first, then `records/`, `uploads/` and `files/`. Each member has its
SHA-256 as its comment, and `end.json` has a hash of all the others' names and hashes, in order.
"""

import hashlib
import io
import shutil
import tarfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from competition.base.errors import RequestError
from competition.infrastructure.store import digest_of, digest_of_file

FORMAT = 1
RECORDS, FILES = "records/", "files/"

_START, _END = "pgdl-backup.json", "end.json"
_BUFFER_BYTES = 2**16

Model = TypeVar("Model", bound=BaseModel)


class Start(BaseModel):
    """The first member of a backup. `revision` is the schema revision of its tables."""

    format: int = FORMAT
    revision: str
    made_at: datetime


class Contents(BaseModel):
    """A summary of a backup. `rows` counts rows by table, and `lost` names skipped files."""

    made_at: datetime
    rows: dict[str, int] = {}
    files: int = 0
    file_bytes: int = 0
    lost: list[str] = []


class _End(BaseModel):
    sha256: str
    contents: Contents


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Writer:
    """Writes a backup. What it has written is not valid until `finish` is called.

    It has no buffer, so after a failure nothing more is written to a full disk or a stalled pipe.
    """

    def __init__(self, sink: Sink, start: Start) -> None:
        self._sink = sink
        self._hasher = hashlib.sha256()
        self.add_bytes(_START, start.model_dump_json().encode())

    def add_bytes(self, name: str, content: bytes) -> None:
        self._add(name, io.BytesIO(content), len(content), digest_of(content))

    def add_file(self, name: str, path: Path, digest: str | None = None) -> None:
        with path.open("rb") as file:
            self._add(name, file, path.stat().st_size, digest or digest_of_file(path))

    def finish(self, contents: Contents) -> None:
        end = _End(sha256=self._hasher.hexdigest(), contents=contents)
        self.add_bytes(_END, end.model_dump_json().encode())
        self._sink.write(bytes(2 * tarfile.BLOCKSIZE))

    def _add(self, name: str, content: IO[bytes], size: int, digest: str) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, 0o600, int(time.time())
        member.pax_headers = {"comment": digest}
        self._sink.write(member.tobuf(tarfile.PAX_FORMAT))
        shutil.copyfileobj(content, self._sink)
        self._sink.write(bytes(-size % tarfile.BLOCKSIZE))
        self._hasher.update(f"{digest} {name}\n".encode())


class Reader:
    """Reads a backup, copying one member at a time to `spool` and verifying it.

    `title` names the backup in error messages.
    """

    def __init__(self, source: IO[bytes], title: str, spool: Path) -> None:
        self._title, self._spool = title, spool
        self._hasher = hashlib.sha256()
        self._members = self._unpack(source)
        name, _ = next(self._members, (None, None))
        if name != _START:
            raise RequestError(
                f"{title} is not a backup of a site, or its start is damaged. "
                "If it is compressed, unpack it first."
            )
        self.start = self._parse(Start)
        if self.start.format > FORMAT:
            raise RequestError(f"{title} is from a newer release. Upgrade pgdl on this host.")
        self.contents = Contents(made_at=self.start.made_at)

    def __iter__(self) -> Iterator[tuple[str, Path]]:
        """Each member's name and copy. Raises if the backup is incomplete, or sets `contents`."""
        last = _START
        for name, before in self._members:
            if name == _END:
                end = self._parse(_End)
                if end.sha256 != before or next(self._members, None):
                    raise self.damaged("members have been removed, added or renamed")
                self.contents = end.contents
                return
            yield name, self._spool
            last = name
        raise RequestError(f"{self._title} is cut short or damaged after {last}.")

    def damaged(self, cause: str) -> RequestError:
        return RequestError(f"{self._title} is damaged: {cause}.")

    def _unpack(self, source: IO[bytes]) -> Iterator[tuple[str, str]]:
        """Each verified member's name, with the hash of those before it. Stops at a bad header."""
        try:
            with tarfile.open(fileobj=source, mode="r|", bufsize=_BUFFER_BYTES) as tar:
                while (member := tar.next()) and (content := tar.extractfile(member)):
                    tar.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
                    with self._spool.open("wb") as file:
                        shutil.copyfileobj(content, file)
                    digest, before = digest_of_file(self._spool), self._hasher.hexdigest()
                    if digest != member.pax_headers.get("comment"):
                        if "comment" not in member.pax_headers:
                            return
                        raise self.damaged(f"{member.name} does not match its hash")
                    self._hasher.update(f"{digest} {member.name}\n".encode())
                    yield member.name, before
        except (tarfile.TarError, UnicodeError):
            return

    def _parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(self._spool.read_bytes())
        except ValidationError:
            raise self.damaged("its description cannot be read") from None
