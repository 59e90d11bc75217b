"""Files named by the SHA-256 of their content, in a folder or a bucket.

An upload that waits for its check has a random name instead, so that it can be deleted.
"""

import hashlib
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url


class StoreError(Exception):
    """A stored file is missing, damaged or out of reach. Never a participant's fault."""


class FileStore:
    def __init__(self, url: str) -> None:
        self._objects: ObjectStore = (
            LocalStore.from_url(url, mkdir=True) if url.startswith("file:") else from_url(url)
        )

    def add_bytes(self, content: bytes) -> str:
        return self._add(digest_of(content), content)

    def add_file(self, path: Path) -> str:
        with path.open("rb") as file:
            return self._add(hashlib.file_digest(file, "sha256").hexdigest(), path)

    def read(self, digest: str) -> bytes:
        """The whole of a small file."""
        return b"".join(self.stream(digest))

    def fetch(self, digest: str, destination: Path) -> None:
        """Stream a file to `destination`, which appears only once it is whole and verified."""
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".fetching-") as folder:
            partial = Path(folder, digest)
            with partial.open("wb") as file:
                file.writelines(self.stream(digest))
            partial.replace(destination)

    def stream(self, digest: str) -> Iterator[bytes]:
        """Raises after the last chunk if the file is damaged."""
        seen = hashlib.sha256()
        for chunk in self._chunks(_key(digest), digest):
            seen.update(chunk)
            yield chunk
        if seen.hexdigest() != digest:
            raise StoreError(f"The stored file {digest} is damaged.")

    def add_upload(self, chunks: Iterable[bytes]) -> str:
        key = f"uploads/{secrets.token_hex(16)}"
        self._objects.put(key, iter(chunks), max_concurrency=2)
        return key

    def fetch_upload(self, key: str, destination: Path) -> None:
        with destination.open("wb") as file:
            file.writelines(self._chunks(key, key))

    def delete_upload(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._objects.delete(key)

    def _add(self, digest: str, content: bytes | Path) -> str:
        try:
            self._objects.head(_key(digest))
        except FileNotFoundError:
            self._objects.put(_key(digest), content)
        return digest

    def _chunks(self, key: str, name: str) -> Iterator[bytes]:
        try:
            yield from map(bytes, self._objects.get(key).stream())
        except (FileNotFoundError, BaseError) as error:
            raise StoreError(f"The stored file {name} cannot be read.") from error


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _key(digest: str) -> str:
    return f"{digest[:2]}/{digest}"
