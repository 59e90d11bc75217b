"""Runs one task of one evaluation on a slot. A sandbox never serves more than that."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import structlog

from competition.infrastructure.store import StoreError
from competition.queue import (
    Claim,
    claim_model,
    hand_back,
    has_waiting_teams,
    next_task_run,
    record_wait,
    store_outcome,
)
from competition.queue.checks import is_check_due
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.gpus import persistent_problem
from ingestion_program.supervision.self_test import self_test
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.base.errors import TaskError
from worker.cache.artifacts import FetchCancelled
from worker.cache.disk import CachedFolder
from worker.context import WorkerContext
from worker.health import NotEnoughSpace, is_out_of_space
from worker.leases import Lease
from worker.slot import WorkerSlot

log = structlog.get_logger()

_NO_OUTCOME = Outcome(Verdict.CANCELLED)


class TaskRunExecutor(ExitStack):
    """Runs the models of one task run in one sandbox, which stays until this is closed.

    `release_files` is called if the disk has no room for the training set.
    """

    def __init__(
        self,
        context: WorkerContext,
        slot: WorkerSlot,
        task_run_id: int,
        release_files: Callable[[], object],
    ) -> None:
        super().__init__()
        self._context, self._slot, self._task_run_id = context, slot, task_run_id
        self._release_files = release_files
        self._opened: tuple[Supervisor, CachedFolder] | None = None
        self._used_seconds = 0.0

    def serve(self) -> bool:
        """Claims and runs models until none is left, or a time slice ends with other work due.

        Returns True if it gave way to such work, and can serve again later.
        """
        context, task_run_id = self._context, self._task_run_id
        profiles = self._slot.offered_profiles
        slice_ends = time.monotonic() + context.slice_seconds
        while context.accepts_work() and self._slot.accepts_work():
            if time.monotonic() >= slice_ends:
                is_most_due = next_task_run(context.platform, profiles) == task_run_id
                if not is_most_due or is_check_due(context.platform, self._slot.profiles.keys()):
                    return self._opened is not None
                slice_ends = time.monotonic() + context.slice_seconds
            claim = claim_model(
                context.platform, task_run_id, context.name, profiles, must_wait=not self._opened
            )
            if claim is None:
                return False
            names = {"submission": claim.submission_id, "run": claim.model_run_id}
            with (
                structlog.contextvars.bound_contextvars(**names),
                context.leases.holding(claim) as lease,
            ):
                if not self._run_and_store(lease):
                    return False
            if claim.is_background and has_waiting_teams(context.platform, profiles):
                return True  # Baselines and re-runs give way to teams at once.
        return False

    def _run_and_store(self, lease: Lease[Claim]) -> bool:
        """Runs the model and stores its outcome, or hands it back and returns False."""
        context, claim = self._context, lease.claim
        cancelled = partial(context.should_abort, lease)
        log.info("model started")
        began_at, self._used_seconds = time.monotonic(), 0
        try:
            ran = self._run(claim, cancelled)
            # Fetching files, starting a sandbox and testing this machine cost the team nothing.
            free_from = began_at + self._used_seconds
            self._require_same_version(claim)
            outcome = self._rule_out_host_fault(claim, ran, cancelled)
            if outcome is ran and self._slot.gpu and _may_be_transient(ran):
                log.warning("running the model once more", verdict=ran.verdict)
                outcome = self._rule_out_host_fault(claim, self._run(claim, cancelled), cancelled)
        except SandboxError:
            self._hand_back(claim)
            raise
        if outcome.verdict is Verdict.CANCELLED:
            self._hand_back(claim)
            return False
        runtime = self._opened[0].runtime if self._opened else {}
        context.retry_on_db_outage(
            lambda: store_outcome(
                context.platform, claim, outcome, runtime, time.monotonic() - free_from
            )
        )
        if outcome.verdict.is_our_fault:
            log.error("a model could not be run", why=outcome.error)
        else:
            log.info("model ended", verdict=outcome.verdict, seconds=round(outcome.seconds, 3))
        return True

    def _hand_back(self, claim: Claim) -> None:
        self._context.retry_on_db_outage(lambda: hand_back(self._context.platform, claim))
        log.info("model handed back")

    def _run(self, claim: Claim, cancelled: Callable[[], bool]) -> Outcome:
        context, was_open, asked_at = self._context, bool(self._opened), time.monotonic()

        def note_start() -> None:
            if not was_open:
                seconds = time.monotonic() - asked_at
                context.retry_on_db_outage(lambda: record_wait(context.platform, claim, seconds))

        try:
            supervisor, dataset = self._opened = self._opened or self._open(claim, cancelled)
            with context.cache.model(claim.model) as (cached, model):
                began_at, waited = time.monotonic(), supervisor.waited_seconds
                outcome = supervisor.run(model, cancelled=cancelled, on_ready=note_start)
                waited = supervisor.waited_seconds - waited
                self._used_seconds = time.monotonic() - began_at - waited
                if dataset.is_unchanged() and cached.is_unchanged():
                    return outcome
                log.warning("the cached files changed while the model ran")
        except FetchCancelled:
            pass
        except NotEnoughSpace as error:
            context.health.back_off(str(error))
        except TaskError as error:
            return Outcome(Verdict.PLATFORM_FAULT, error=str(error))
        except StoreError as error:
            if context.cache.can_reach_store(claim):
                return Outcome(Verdict.PLATFORM_FAULT, error=str(error))
            context.health.back_off("It cannot reach the site's files. Check its PGDL_STORE_URL.")
        except OSError as error:
            if is_out_of_space(error):
                context.cache.disk.trim(to_bytes=0)
            context.health.back_off(f"It cannot use its data directory: {error.strerror}.")
        return _NO_OUTCOME

    def _open(self, claim: Claim, cancelled: Callable[[], bool]) -> tuple[Supervisor, CachedFolder]:
        context = self._context
        submission = context.cache.submission(claim.submission_zip)
        fetch = partial(context.cache.dataset, claim.train_shards, claim.input_kind, cancelled)
        try:
            dataset = self.enter_context(fetch())
        except NotEnoughSpace:
            self._release_files()
            dataset = self.enter_context(fetch())
        supervisor = Supervisor(
            self._slot.launchers[claim.framework],
            submission,
            dataset.folder,
            claim.limits,
            context.runtime,
            context.workspace,
            self._slot.cores,
            self._slot.spares.take(claim.framework, claim.limits),
        )
        return self.enter_context(supervisor), dataset

    def _require_same_version(self, claim: Claim) -> None:
        """Raises if the framework's version has changed, as when an image is upgraded under us."""
        framework, record = claim.framework, self._opened[0].runtime if self._opened else {}
        reported = self._slot.profiles[framework].version
        found = RuntimeProfile.from_record(framework, record).version
        if reported and found and reported != found:
            raise SandboxError(
                f"{framework.label} changed from {reported} to {found}. Start the worker again."
            )

    def _rule_out_host_fault(
        self, claim: Claim, outcome: Outcome, cancelled: Callable[[], bool]
    ) -> Outcome:
        """Returns a failed outcome unchanged only if this machine's disk and sandbox still work.

        Raises `SandboxError` if a sandbox on the CPU fails its self-test.
        """
        context, slot, verdict = self._context, self._slot, outcome.verdict
        # A GPU's fault may show as any verdict: an overrun, a NaN, an error that the entry caught.
        is_suspect = slot.gpu or verdict in (Verdict.CRASHED, Verdict.PLATFORM_FAULT)
        if not is_suspect or verdict in (Verdict.OK, Verdict.CANCELLED):
            return outcome
        if context.health.disk_problem():
            return _NO_OUTCOME
        if slot.gpu and (problem := persistent_problem(slot.gpu)):
            return self._gpu_fault(outcome, problem)
        try:
            self_test(
                slot.launchers[claim.framework], context.runtime, context.workspace, cancelled
            )
        except SandboxError as error:
            if cancelled() or context.health.disk_problem():
                return _NO_OUTCOME
            if slot.gpu is None:
                raise
            slot.fail(str(error))
            return self._gpu_fault(outcome, "It failed its self-test.")
        return outcome

    def _gpu_fault(self, outcome: Outcome, problem: str) -> Outcome:
        """The outcome of a run on a faulty GPU.

        A model that never started is handed back, or bad cards would use up its attempts.
        """
        if outcome.verdict is Verdict.PLATFORM_FAULT and not self._slot.accepts_work():
            return _NO_OUTCOME
        return Outcome(Verdict.PLATFORM_FAULT, error=f"The worker's GPU is at fault. {problem}")


def _may_be_transient(outcome: Outcome) -> bool:
    """Whether a failure on a GPU deserves one more run, although the card passed its self-test.

    Its cause may have been a corrupted bit, or another process that has ended since.
    """
    return outcome.is_cuda_error or outcome.verdict in (Verdict.MEMORY_LIMIT, Verdict.CRASHED)
