"""Reports the worker's state to the database, and shares the sweeping with other workers."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self

import structlog
from sqlalchemy.exc import DBAPIError

from competition.infrastructure.migrations import require_current
from competition.queue import heartbeats, sweep
from competition.queue.status import has_unscorable
from ingestion_program.sandboxes.base import SandboxError
from worker.context import WorkerContext
from worker.slot import WorkerSlot

log = structlog.get_logger()

BEAT_SECONDS = 5
STAND_BY_SECONDS = 10
"""How long a worker leaves the sweeping to another that has just done it."""

_OUTAGE_SECONDS = 15
_GRACE_SECONDS = 5


class Heartbeat:
    """A `SandboxError` that ends the `with` block is left for the organizers to read."""

    def __init__(self, context: WorkerContext, sandbox: str, liveness_file: Path) -> None:
        self._context, self.sandbox, self._liveness_file = context, sandbox, liveness_file
        self._version = version("pgdl-platform")
        self._slots: Sequence[WorkerSlot] = ()
        self._unhealthy_reason: str | None = None
        self._heard_since = self._heard_at = self._stands_by_until = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with suppress(DBAPIError):  # Its silence then says that it is gone.
            if isinstance(error, SandboxError):
                self._report(str(error), has_left=True)
            else:
                heartbeats.deregister_worker(self._context.platform, self._context.name)

    def describe(self, slots: Sequence[WorkerSlot]) -> None:
        self._slots = slots
        self.sandbox = next(each.kind for slot in slots for each in slot.launchers.values())

    def beat(self) -> None:
        with self._context.platform.reading() as session:
            require_current(session.connection())
        self._claim_gpus()
        before, self._unhealthy_reason = (
            self._unhealthy_reason,
            self._context.health.unhealthy_reason(),
        )
        if self._unhealthy_reason != before:
            log.warning(
                "taking no work" if self._unhealthy_reason else "taking work",
                why=self._unhealthy_reason,
            )
        self._report(self._unhealthy_reason)
        now = time.monotonic()
        if now - self._heard_at > _OUTAGE_SECONDS:
            self._heard_since = now
        self._heard_at = now
        self._liveness_file.touch()

    def sweep(self) -> None:
        context = self._context
        if time.monotonic() < self._stands_by_until or not self._is_steady():
            return
        if not heartbeats.claim_sweep(context.platform, context.name):
            self._stands_by_until = time.monotonic() + STAND_BY_SECONDS
        elif self._is_steady():  # The question may have lasted as long as an outage.
            # Unless it goes well, another gets the turn: the fault may be this machine's.
            self._stands_by_until = time.monotonic() + 2 * STAND_BY_SECONDS
            sweep(context.platform)
            with context.platform.reading() as session:
                if not has_unscorable(session):
                    self._stands_by_until = -math.inf

    def _claim_gpus(self) -> None:
        if slots := {slot.gpu.uuid: slot for slot in self._slots if slot.gpu and not slot.is_out}:
            holders = heartbeats.claim_gpus(self._context.platform, self._context.name, list(slots))
            for uuid, slot in slots.items():
                slot.other_holder = holders.get(uuid)

    def _is_steady(self) -> bool:
        """After an outage all leases have lapsed, and their slots get a moment to settle them."""
        now = time.monotonic()
        return now - self._heard_at < _OUTAGE_SECONDS and now - self._heard_since > _GRACE_SECONDS

    def _report(self, unhealthy_reason: str | None, *, has_left: bool = False) -> None:
        context = self._context
        context.health.make_room()
        condition = heartbeats.WorkerCondition(
            version=self._version,
            cache_bytes=context.cache.disk.size_bytes(),
            free_disk_bytes=context.health.free_bytes(),
            unhealthy_reason=unhealthy_reason,
            has_left=has_left,
        )
        slots = [slot.report() for slot in self._slots]
        heartbeats.record_heartbeat(context.platform, context.name, self.sandbox, slots, condition)
