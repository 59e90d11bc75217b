"""The workers that have sent a heartbeat, and the GPUs that they hold."""

from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, false
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import AnyText, FrameworkList, Table
from tasks_data.runtime.frameworks import Framework

HEARTBEAT_TIMEOUT = timedelta(seconds=30)
"""How long a worker counts as alive after its last heartbeat."""


class Worker(Table):
    """A worker, as of its last heartbeat.

    `unhealthy_reason` says why it takes no work, and `has_left` that it exited for that reason.
    `slots`, `frameworks` and `gpus` summarize `slot_reports`, which is JSON in a text column so
    that both databases can group by it. `environments` is JSON too: what its sandboxes have
    installed. It is long, so it is written only when `environments_digest` changes.
    """

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(unique=True)
    sandbox: Mapped[str]
    slots: Mapped[int]
    frameworks: Mapped[tuple[Framework, ...]] = mapped_column(
        FrameworkList, server_default="tensorflow"
    )
    slot_reports: Mapped[str] = mapped_column(server_default="[]")
    environments: Mapped[str] = mapped_column(server_default="[]", deferred=True)
    environments_digest: Mapped[str | None]
    seen_at: Mapped[datetime]
    swept_at: Mapped[datetime | None]
    version: Mapped[str | None]
    gpus: Mapped[str | None]
    free_disk_bytes: Mapped[int | None] = mapped_column(BigInteger)
    cache_bytes: Mapped[int | None] = mapped_column(BigInteger)
    unhealthy_reason: Mapped[str | None] = mapped_column("trouble", AnyText, key="unhealthy_reason")
    has_left: Mapped[bool] = mapped_column(default=False, server_default=false())

    @classmethod
    def is_alive(cls, now: datetime) -> ColumnElement[bool]:
        return (cls.seen_at > now - HEARTBEAT_TIMEOUT) & ~cls.has_left


class GpuClaim(Table):
    """A worker's claim on a GPU. It precedes the first heartbeat, so `worker` is no foreign key."""

    __tablename__ = "gpu_claims"

    uuid: Mapped[str] = mapped_column(unique=True)
    worker: Mapped[str]
    renewed_at: Mapped[datetime]
