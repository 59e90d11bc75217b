"""One turn of one slot: serve what is most due, until nothing is."""

import time
from collections.abc import Callable
from contextlib import ExitStack

import structlog
from sqlalchemy.exc import OperationalError

from competition.queue import (
    Claim,
    claim_model,
    hand_back,
    most_due,
    store_outcome,
    teams_are_waiting,
)
from competition.queue.checks import check_is_due, claim_check
from competition.store import StoreError
from ingestion_program.sandbox import Launcher, SandboxError
from ingestion_program.supervisor import Supervisor
from ingestion_program.verdicts import Outcome, Verdict
from tasks_data.errors import TaskError
from worker.checking import run_check
from worker.leases import Lease
from worker.self_test import self_test
from worker.shop import Shop

log = structlog.get_logger()


def take_turn(shop: Shop, launcher: Launcher) -> None:
    """Raises `SandboxError` when the sandbox has stopped passing its self-test."""
    while not shop.stopping.is_set():
        if check := claim_check(shop.platform):
            run_check(shop, launcher, check)
        elif due := most_due(shop.platform):
            with _Stint(shop, launcher) as stint:
                stint.serve(due)
        else:
            return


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
                if most_due(shop.platform) != task_run_id or check_is_due(shop.platform):
                    return
                slice_ends = time.monotonic() + shop.slice_seconds
            claim = claim_model(shop.platform, task_run_id, shop.name)
            if claim is None:
                return
            with shop.leases.holding(claim) as lease:
                self._settle(lease)
            if claim.is_background and teams_are_waiting(shop.platform):
                return  # Baselines and re-runs are owed no slice.

    def _settle(self, lease: Lease[Claim]) -> None:
        shop, claim = self._shop, lease.claim

        def cancelled() -> bool:
            return shop.stopping.is_set() or lease.is_lost()

        outcome = self._run(claim, cancelled)
        # TensorFlow answers a lost GPU by using the CPU, which shows only as an overrun.
        is_slow_gpu = outcome.verdict is Verdict.TIME_LIMIT and "gpu" in self._launcher.description
        if is_slow_gpu or outcome.verdict in (Verdict.CRASHED, Verdict.PLATFORM_FAULT):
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


def _insist(lease: Lease[Claim], write: Callable[[], object]) -> None:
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
