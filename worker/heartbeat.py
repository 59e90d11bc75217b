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
from competition.queue.gpu_claims import claim_gpus
from competition.queue.status import has_unscorable
from ingestion_program.sandboxes.base import SandboxError
from worker.context import WorkerContext
from worker.slot import WorkerSlot

log = structlog.get_logger()

BEAT_SECONDS = 5
SWEEP_BACK_OFF_SECONDS = 10
"""How long a worker leaves the sweeping to another that has just done it."""

_OUTAGE_SECONDS = 15
_GRACE_SECONDS = 5


class Heartbeat:
    """A worker's row in the database, which is removed when the `with` block ends.

    If a `SandboxError` ends the block, the row stays with that error, for the organizers to read.
    """

    def __init__(self, context: WorkerContext, sandbox: str, liveness_file: Path) -> None:
        self._context, self.sandbox, self._liveness_file = context, sandbox, liveness_file
        self._version = version("pgdl-platform")
        self._slots: Sequence[WorkerSlot] = ()
        self._unhealthy_reason: str | None = None
        self._connected_since = self._reported_at = self._skip_sweeps_until = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with suppress(DBAPIError):  # The missing heartbeats then show that it is gone.
            if isinstance(error, SandboxError):
                self._report(str(error), has_left=True)
            else:
                heartbeats.deregister_worker(self._context.platform, self._context.name)

    def set_slots(self, slots: Sequence[WorkerSlot]) -> None:
        self._slots = slots
        self.sandbox = next(each.kind for slot in slots for each in slot.launchers.values())

    def beat(self) -> None:
        """Reports the worker's state and renews its GPU claims.

        Raises if the schema has changed.
        """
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
        if now - self._reported_at > _OUTAGE_SECONDS:
            self._connected_since = now
        self._reported_at = now
        self._liveness_file.touch()

    def sweep(self) -> None:
        """Takes up work that dead processes left undone, unless another worker just has."""
        context = self._context
        if time.monotonic() < self._skip_sweeps_until or not self._has_stable_connection():
            return
        if not heartbeats.claim_sweep(context.platform, context.name):
            self._skip_sweeps_until = time.monotonic() + SWEEP_BACK_OFF_SECONDS
        elif self._has_stable_connection():  # The claim may have waited through an outage.
            # If it fails, another worker sweeps next, as the fault may be this machine's.
            self._skip_sweeps_until = time.monotonic() + 2 * SWEEP_BACK_OFF_SECONDS
            sweep(context.platform)
            with context.platform.reading() as session:
                if not has_unscorable(session):
                    self._skip_sweeps_until = -math.inf

    def _claim_gpus(self) -> None:
        if slots := {slot.gpu.uuid: slot for slot in self._slots if slot.gpu and not slot.is_out}:
            holders = claim_gpus(self._context.platform, self._context.name, list(slots))
            for uuid, slot in slots.items():
                slot.other_holder = holders.get(uuid)

    def _has_stable_connection(self) -> bool:
        """Whether the database has been reachable for a few seconds.

        After an outage all leases have expired, and their slots need a moment to store their
        results.
        """
        now = time.monotonic()
        return (
            now - self._reported_at < _OUTAGE_SECONDS
            and now - self._connected_since > _GRACE_SECONDS
        )

    def _report(self, unhealthy_reason: str | None, *, has_left: bool = False) -> None:
        context = self._context
        context.health.free_space()
        condition = heartbeats.WorkerCondition(
            version=self._version,
            cache_bytes=context.cache.disk.size_bytes(),
            free_disk_bytes=context.health.free_bytes(),
            unhealthy_reason=unhealthy_reason,
            has_left=has_left,
        )
        slots = [slot.report() for slot in self._slots]
        found = {each.framework: each for slot in self._slots for each in slot.environments}
        heartbeats.record_heartbeat(
            context.platform, context.name, self.sandbox, slots, condition, list(found.values())
        )
