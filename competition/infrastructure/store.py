"""Files named by the SHA-256 of their content, in a folder or a bucket.

An upload that waits for its check has a random name instead, so that it can be deleted.
"""

import hashlib
import math
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore

from competition.base.errors import RequestError
from competition.infrastructure.store_url import credentials_in, open_object_store

DIGEST = re.compile("[0-9a-f]{64}")
UPLOAD_KEY = re.compile("uploads/[0-9a-f]{32}")

_MAX_PARTS = 10_000  # S3's limit for one file.
_MIN_PART_BYTES = 8 * 2**20  # This allows 78 GB for a stream of unknown size.
_CHUNK_BYTES = 2**18  # A slow download holds one for as long as it lasts.


class StoreError(Exception):
    """A stored file is missing, damaged or unreachable. Never a participant's fault."""


class LostFile(StoreError):
    """The store is reachable, but the file is missing or damaged."""


class FileStore:
    """A site's files. `add_bytes` and `add_file` return the digest by which a file is read."""

    def __init__(self, url: str) -> None:
        try:
            self._objects = open_object_store(url)
        except ValueError as error:
            raise RequestError(f"PGDL_STORE_URL: {error}") from None
        self._credentials = credentials_in(url)
        prefix = self._objects.prefix if isinstance(self._objects, LocalStore) else None
        self.folder = Path(prefix) if prefix else None

    def add_bytes(self, content: bytes) -> str:
        return self._add(digest_of(content), content, len(content))

    def add_file(self, path: Path) -> str:
        return self._add(digest_of_file(path), path, path.stat().st_size)

    def restore_file(self, path: Path) -> None:
        """As `add_file`, but it overwrites an existing copy, which may be damaged."""
        self._put(_key(digest_of_file(path)), path)

    def has(self, digest: str) -> bool:
        return self.size(digest) is not None

    def size(self, digest: str) -> int | None:
        """A file's size in bytes, or None if it is missing."""
        with self._translate_errors("The file store cannot be read"), suppress(FileNotFoundError):
            if path := self.local_path(digest):
                return os.stat(path).st_size  # noqa: PTH116
            return self._objects.head(_key(digest))["size"]
        return None

    def local_path(self, digest: str) -> str | None:
        """Where a folder store keeps the file. Whoever reads it there has to verify it.

        It is no `Path`, whose making would be most of the cost of a download of many files.
        """
        return f"{self.folder}/{_key(digest)}" if self.folder else None

    def digests(self) -> Iterator[str]:
        """The digests of all files, in no order. Waiting uploads are not included."""
        with self._translate_errors("The stored files cannot be listed"):
            for batch in self._objects.list():
                for key in (found["path"] for found in batch):
                    if DIGEST.fullmatch(key[3:]) and key == _key(key[3:]):
                        yield key[3:]

    def read(self, digest: str) -> bytes:
        """Read a small file into memory."""
        return b"".join(self.stream(digest))

    def fetch(self, digest: str, destination: Path) -> None:
        """Stream a file to `destination`, which appears only once it is whole and verified."""
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".fetching-") as folder:
            partial = Path(folder, digest)
            with partial.open("wb") as file:
                file.writelines(self.stream(digest))
            partial.replace(destination)

    def stream(self, digest: str) -> Iterator[bytes]:
        """A file's chunks. Raises `LostFile` after the last one if the file is damaged."""
        return verified(self._chunks(_key(digest), digest), digest)

    def add_upload(self, chunks: Iterable[bytes]) -> str:
        """Store an upload under a new random key, and return the key."""
        key = f"uploads/{secrets.token_hex(16)}"
        self._put(key, _whole_parts(chunks))
        return key

    def restore_upload(self, key: str, path: Path) -> None:
        """Put back an upload under the key that it had."""
        self._put(key, path)

    def fetch_upload(self, key: str, destination: Path) -> None:
        with destination.open("wb") as file:
            file.writelines(self._chunks(key, key))

    def delete_upload(self, key: str) -> None:
        with (
            self._translate_errors(f"The stored file {key} cannot be deleted"),
            suppress(FileNotFoundError),
        ):
            self._objects.delete(key)

    def _add(self, digest: str, content: bytes | Path, size: int) -> str:
        if self.size(digest) != size:
            self._put(_key(digest), content)
        return digest

    def _put(self, key: str, content: bytes | Path | Iterator[bytes]) -> None:
        with self._translate_errors("A file cannot be stored"):
            size = content.stat().st_size if isinstance(content, Path) else 0
            part_bytes = max(_MIN_PART_BYTES, math.ceil(size / _MAX_PARTS))
            self._objects.put(key, content, chunk_size=part_bytes, max_concurrency=2)
            if root := self.folder:
                # A row is about to refer to the file, so the file must survive a power cut.
                for path in (root / key, (root / key).parent):
                    _fsync(path)

    def _chunks(self, key: str, name: str) -> Iterator[bytes]:
        failure = f"The stored file {name} cannot be read"
        with self._translate_errors(failure):
            try:
                if self.folder:  # Several times cheaper than through the library.
                    yield from file_chunks(self.folder / key)
                else:
                    yield from map(bytes, self._objects.get(key).stream(_CHUNK_BYTES))
            except FileNotFoundError:
                raise LostFile(f"{failure}: it is missing.") from None

    @contextmanager
    def _translate_errors(self, failure: str) -> Iterator[None]:
        """Turn the library's errors into a `StoreError` that starts with `failure`.

        The original is not chained, because a server's response may quote our credentials.
        """
        try:
            yield
        except (PermissionDeniedError, UnauthenticatedError):
            raise StoreError(f"{failure}: access is denied. Check the store's keys.") from None
        except (BaseError, OSError) as error:
            reason = " ".join(str(error).partition("Debug source:")[0].split())
            for credential in self._credentials:
                reason = reason.replace(credential, "***")
            raise StoreError(f"{failure}: {reason.partition('<?xml')[0]}") from None


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def verified(chunks: Iterable[bytes], digest: str) -> Iterator[bytes]:
    """The chunks. Raises `LostFile` after the last one if they have another digest."""
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
        yield chunk
    if hasher.hexdigest() != digest:
        raise LostFile(f"The stored file {digest} is damaged.")


def _whole_parts(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Gathers each part in a temporary file, so that a slow upload holds none in memory."""
    with tempfile.SpooledTemporaryFile(_CHUNK_BYTES) as part:
        for chunk in chunks:
            while len(chunk) >= (room := _MIN_PART_BYTES - part.tell()):
                part.write(chunk[:room])
                chunk = chunk[room:]
                part.seek(0)
                yield part.read()
                part.seek(0)
            part.write(chunk)
        part.truncate()
        part.seek(0)
        yield part.read()


def _key(digest: str) -> str:
    return f"{digest[:2]}/{digest}"


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
