"""Fetches a claim's files from the store. Test shards and reference data are never fetched."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from competition.infrastructure.store import FileStore, StoreError, digest_of
from competition.queue import Claim
from competition.specs.manifest import ModelDigests
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.storage.code import unpack_code, write_code
from tasks_data.storage.decoded import decode
from tasks_data.storage.input_kind import InputKind
from tasks_data.storage.layout import CONFIG_FILE, ModelFiles, weights_names
from worker.cache.disk import CachedFolder, DiskCache
from worker.health import Health

_PACKED_CODE = "code.json"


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
        self, shards: Sequence[str], kind: InputKind, cancelled: Callable[[], bool]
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
                decode([Path(raw, shard) for shard in shards], folder, kind)

        with self.disk.hold(_key("dataset", kind, *shards), make) as cached:
            yield cached

    @contextmanager
    def model(self, digests: ModelDigests) -> Iterator[tuple[CachedFolder, ModelFiles]]:
        """A model's files, which stay in the cache until the block ends."""
        weights, initial_weights = weights_names(digests.is_torch)
        wanted = {
            CONFIG_FILE: digests.config,
            weights: digests.weights,
            initial_weights: digests.initial_weights,
            _PACKED_CODE: digests.code,
        }

        def make(folder: Path) -> None:
            for name, digest in wanted.items():
                if digest:
                    self._store.fetch(digest, folder / name)

        with self.disk.hold(_key("model", repr(wanted)), make) as cached, ExitStack() as stack:
            files = ModelFiles.in_folder(cached.folder)
            if digests.code:  # A folder of the cache holds no folders.
                code = Path(stack.enter_context(TemporaryDirectory(dir=self.disk.scratch)), "code")
                write_code(code, unpack_code((cached.folder / _PACKED_CODE).read_bytes()))
                files = replace(files, code=code)
            yield cached, files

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
