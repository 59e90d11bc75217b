"""Brings a claim's files from the store to this machine. Test shards and answers never come."""

import fcntl
import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from competition.manifest import ModelDigests
from competition.store import FileStore
from ingestion_program.submission import Submission
from tasks_data.decoded import decode
from tasks_data.layout import ModelFiles


class Cache:
    """The workers of a machine share `datasets`. What is passing goes under `scratch`."""

    def __init__(self, store: FileStore, datasets: Path, scratch: Path) -> None:
        self._store, self._datasets, self._scratch = store, datasets, scratch
        datasets.mkdir(parents=True, exist_ok=True)

    def submission(self, digest: str) -> Submission:
        return Submission.from_zip(io.BytesIO(self._store.read(digest)))

    def dataset(self, shards: Sequence[str]) -> Path:
        """The folder with these shards decoded, which the first to ask for it makes."""
        folder = self._datasets / hashlib.sha256(" ".join(shards).encode()).hexdigest()
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                with TemporaryDirectory(dir=self._scratch) as draft:
                    decode([self._fetch(shard, draft) for shard in shards], Path(draft, "decoded"))
                    Path(draft, "decoded").rename(folder)
        return folder

    @contextmanager
    def model(self, digests: ModelDigests) -> Iterator[ModelFiles]:
        with TemporaryDirectory(dir=self._scratch) as folder:
            initial = digests.initial_weights
            yield ModelFiles(
                self._fetch(digests.config, folder),
                self._fetch(digests.weights, folder),
                self._fetch(initial, folder) if initial else None,
            )

    def _fetch(self, digest: str, folder: str) -> Path:
        self._store.fetch(digest, Path(folder, digest))
        return Path(folder, digest)
