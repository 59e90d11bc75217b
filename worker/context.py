"""What the slots of a worker share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy.exc import OperationalError

from competition.infrastructure.platform import Platform
from ingestion_program.contract.limits import MB
from tasks_data.runtime.environment import Runtime
from worker.cache.artifacts import ArtifactCache
from worker.cache.disk import DiskCache
from worker.health import Health
from worker.leases import ClaimT, Lease, Leases
from worker.settings import WorkerSettings
from worker.workspace import Workspace


@dataclass(frozen=True)
class WorkerContext:
    """The site, cache, health and leases of one worker. `stopping` is set when it must exit."""

    name: str
    platform: Platform
    cache: ArtifactCache
    health: Health
    leases: Leases
    runtime: Runtime
    workspace: Path
    slice_seconds: float
    stopping: threading.Event

    @classmethod
    def open(cls, platform: Platform, settings: WorkerSettings, workspace: Workspace) -> Self:
        disk = DiskCache(settings.data_dir / "cache", workspace.folder, settings.cache_mb * MB)
        health = Health(workspace.folder, disk, settings.min_free_mb)
        return cls(
            name=workspace.name,
            platform=platform,
            cache=ArtifactCache(platform.store, disk, health),
            health=health,
            leases=Leases(platform),
            runtime=settings.runtime,
            workspace=workspace.folder,
            slice_seconds=settings.slice_seconds,
            stopping=threading.Event(),
        )

    def accepts_work(self) -> bool:
        return not (self.stopping.is_set() or self.health.unhealthy_reason())

    def should_abort(self, lease: Lease[ClaimT]) -> bool:
        return self.stopping.is_set() or lease.is_lost()

    def retry_on_db_outage(self, write: Callable[[], object]) -> None:
        """Calls `write` until the database takes it, so an outage costs no value and no attempt."""
        while True:
            try:
                write()
            except OperationalError:
                if self.stopping.wait(1):
                    raise
            else:
                return
