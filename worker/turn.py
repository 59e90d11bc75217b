"""One turn of one slot: serve what is most due, until nothing is."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import structlog
from sqlalchemy.exc import OperationalError

from competition.platform import Platform
from competition.queue import Claim, claim_model, hand_back, most_due, store_outcome
from competition.store import StoreError
from ingestion_program.sandbox import Launcher, SandboxError
from ingestion_program.supervisor import Supervisor
from ingestion_program.verdicts import Outcome, Verdict
from tasks_data.errors import TaskError
from tasks_data.runtime import Runtime
from worker.cache import Cache
from worker.leases import Lease, Leases
from worker.self_test import self_test

log = structlog.get_logger()


@dataclass(frozen=True)
class Shop:
    """What the slots of a worker share."""

    name: str
    platform: Platform
    cache: Cache
    leases: Leases
    runtime: Runtime
    workspace: Path
    slice_seconds: float
    stopping: threading.Event


def take_turn(shop: Shop, launcher: Launcher) -> None:
    """Raises `SandboxError` when the sandbox has stopped passing its self-test."""
    while not shop.stopping.is_set() and (due := most_due(shop.platform)) is not None:
        with _Stint(shop, launcher) as stint:
            stint.serve(due)


class _Stint(ExitStack):
    """A slot's stay with one task of one evaluation, which is all that a sandbox ever serves."""

    def __init__(self, shop: Shop, launcher: Launcher) -> None:
        super().__init__()
        self._shop, self._launcher = shop, launcher
        self._supervisor: Supervisor | None = None

    def serve(self, task_run_id: int) -> None:
        shop = self._shop
        slice_ends = time.monotonic() + shop.slice_seconds
        while not shop.stopping.is_set():
            if time.monotonic() >= slice_ends:
                if most_due(shop.platform) != task_run_id:
                    return
                slice_ends = time.monotonic() + shop.slice_seconds
            claim = claim_model(shop.platform, task_run_id, shop.name)
            if claim is None:
                return
            with shop.leases.holding(claim) as lease:
                self._settle(lease)

    def _settle(self, lease: Lease) -> None:
        shop, claim = self._shop, lease.claim

        def cancelled() -> bool:
            return shop.stopping.is_set() or lease.is_lost()

        outcome = self._run(claim, cancelled)
        if outcome.verdict in (Verdict.CRASHED, Verdict.PLATFORM_FAULT):
            try:
                self_test(self._launcher, shop.runtime, shop.workspace, cancelled)
            except SandboxError:
                if not cancelled():
                    _insist(lease, lambda: hand_back(shop.platform, claim))
                    raise
                outcome = Outcome(Verdict.CANCELLED)
        if outcome.verdict is Verdict.CANCELLED:
            _insist(lease, lambda: hand_back(shop.platform, claim))
        else:
            runtime = self._supervisor.runtime if self._supervisor else {}
            _insist(lease, lambda: store_outcome(shop.platform, claim, outcome, runtime))
        if outcome.verdict.is_our_fault:
            log.error("a model could not be run", submission=claim.submission_id, why=outcome.error)

    def _run(self, claim: Claim, cancelled: Callable[[], bool]) -> Outcome:
        shop = self._shop
        try:
            if self._supervisor is None:
                submission = shop.cache.submission(claim.submission_zip)
                dataset = shop.cache.dataset(claim.train_shards)
                self._supervisor = self.enter_context(
                    Supervisor(
                        self._launcher,
                        submission,
                        dataset,
                        claim.limits,
                        shop.runtime,
                        shop.workspace,
                    )
                )
            with shop.cache.model(claim.model) as model:
                return self._supervisor.run(model, cancelled=cancelled)
        except (StoreError, TaskError, OSError) as error:
            return Outcome(Verdict.PLATFORM_FAULT, error=str(error))


def _insist(lease: Lease, write: Callable[[], object]) -> None:
    """Outlasts a short outage of the database, rather than lose a value that took minutes."""
    while True:
        try:
            write()
        except OperationalError:
            if lease.is_lost():
                raise
            time.sleep(1)
        else:
            return
