"""Fetches a claim's files from the store. Test shards and reference data are never fetched."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from competition.infrastructure.store import FileStore, StoreError, digest_of
from competition.queue import Claim
from competition.specs.manifest import ModelDigests
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.storage.decoded import decode
from tasks_data.storage.layout import ModelFiles
from worker.cache.disk import CachedFolder, DiskCache
from worker.health import Health


class FetchCancelled(Exception):
    """The run was cancelled while its files were being fetched."""


class ArtifactCache:
    """The store's files on this machine's disk.

    Training sets are kept decoded, and models as they are.
    """

    def __init__(self, store: FileStore, disk: DiskCache, health: Health) -> None:
        self._store, self.disk, self._health = store, disk, health

    def submission(self, digest: str) -> SubmissionFiles:
        return SubmissionFiles.from_zip(io.BytesIO(self._store.read(digest)))

    @contextmanager
    def dataset(
        self, shards: Sequence[str], cancelled: Callable[[], bool]
    ) -> Iterator[CachedFolder]:
        """The decoded training set, which stays in the cache until the block ends."""

        def make(folder: Path) -> None:
            # The shards and what is decoded from them lie side by side for a while.
            self._health.require_space(2 * sum(self._store.size(shard) or 0 for shard in shards))
            with TemporaryDirectory(dir=folder) as raw:
                for shard in shards:
                    if cancelled():
                        raise FetchCancelled
                    self._store.fetch(shard, Path(raw, shard))
                decode([Path(raw, shard) for shard in shards], folder)

        with self.disk.hold(_key("dataset", *shards), make) as cached:
            yield cached

    @contextmanager
    def model(self, digests: ModelDigests) -> Iterator[tuple[CachedFolder, ModelFiles]]:
        """A model's files, which stay in the cache until the block ends."""
        names = [digests.config, digests.weights, *filter(None, [digests.initial_weights])]

        def make(folder: Path) -> None:
            for digest in names:
                self._store.fetch(digest, folder / digest)

        with self.disk.hold(_key("model", *names), make) as cached:
            config, weights, *initial = (cached.folder / name for name in names)
            yield cached, ModelFiles(config, weights, initial[0] if initial else None)

    def can_reach_store(self, claim: Claim) -> bool:
        """Whether some file of the claim can be read.

        That tells one lost file from a store that is not the site's, such as an unmounted folder.
        """
        for digest in (claim.submission_zip, claim.model.config):
            try:
                self._store.read(digest)
            except StoreError:
                continue
            return True
        return False


def _key(kind: str, *digests: str) -> str:
    return f"{kind}-{digest_of(' '.join(digests).encode())}"
