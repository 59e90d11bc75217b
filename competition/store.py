"""Files named by the SHA-256 of their content, in a folder or a bucket."""

import hashlib
import tempfile
from collections.abc import Iterator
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
        return self._add(hashlib.sha256(content).hexdigest(), content)

    def add_file(self, path: Path) -> str:
        with path.open("rb") as file:
            return self._add(hashlib.file_digest(file, "sha256").hexdigest(), path)

    def read(self, digest: str) -> bytes:
        """The whole of a small file."""
        return b"".join(self._chunks(digest))

    def fetch(self, digest: str, destination: Path) -> None:
        """Stream a file to `destination`, which appears only once it is whole and verified."""
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".fetching-") as folder:
            partial = Path(folder, digest)
            with partial.open("wb") as file:
                file.writelines(self._chunks(digest))
            partial.replace(destination)

    def _add(self, digest: str, content: bytes | Path) -> str:
        try:
            self._objects.head(_key(digest))
        except FileNotFoundError:
            self._objects.put(_key(digest), content)
        return digest

    def _chunks(self, digest: str) -> Iterator[bytes]:
        seen = hashlib.sha256()
        try:
            for chunk in self._objects.get(_key(digest)).stream():
                seen.update(chunk)
                yield bytes(chunk)
        except (FileNotFoundError, BaseError) as error:
            raise StoreError(f"The stored file {digest} cannot be read.") from error
        if seen.hexdigest() != digest:
            raise StoreError(f"The stored file {digest} is damaged.")


def _key(digest: str) -> str:
    return f"{digest[:2]}/{digest}"
