"""The worker's main loop. Celery dispatches work, and threads renew leases, report and poll.

The threads are outside Celery because the broker may be what failed.
"""

import queue
import resource
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager

import structlog
from celery.worker import state
from sqlalchemy.exc import OperationalError

from competition.infrastructure.broker import DISPATCH_TASK, QUEUE
from competition.infrastructure.migrations import SchemaMismatch
from competition.infrastructure.store_check import require_shared_store
from competition.queue import next_task_run
from competition.queue.checks import is_check_due
from competition.upgrade.opening import open_platform
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.select import Launchers
from tasks_data.base.errors import InputError
from worker.context import WorkerContext
from worker.heartbeat import BEAT_SECONDS, Heartbeat
from worker.jobs.dispatch import dispatch
from worker.periodic import every
from worker.settings import WorkerSettings
from worker.slot import WorkerSlot, no_usable_gpu
from worker.startup import open_tested_slots
from worker.workspace import hold_workspace

log = structlog.get_logger()

RENEW_SECONDS = 1
POLL_SECONDS = 2


def run_worker(settings: WorkerSettings, gpus: str | None = None, slots: int | None = None) -> None:
    """Works until a signal stops it. Raises if it fails its self-test, or the site is upgraded."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # Each slot has about twenty open.
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        open_platform(settings, upgrade=False) as platform,
        hold_workspace(settings.data_dir) as workspace,
    ):
        context = WorkerContext.open(platform, settings, workspace)
        context.health.free_space()
        require_shared_store(platform)
        with (
            Heartbeat(context, settings.sandbox, workspace.liveness_file) as heartbeat,
            open_tested_slots(Launchers(settings, context.name), context, gpus, slots) as tested,
        ):
            heartbeat.set_slots(tested)
            log.info(
                "worker ready",
                name=context.name,
                sandbox=heartbeat.sandbox,
                frameworks=",".join(dict.fromkeys(f for slot in tested for f in slot.profiles)),
                slots=sum(not slot.is_out for slot in tested),
                device="gpu" if tested[0].gpu else "cpu",
                data_dir=str(settings.data_dir),
            )
            _Worker(context, heartbeat, tested).run()


class _Worker:
    def __init__(
        self, context: WorkerContext, heartbeat: Heartbeat, slots: Sequence[WorkerSlot]
    ) -> None:
        self._context, self._heartbeat, self._slots = context, heartbeat, slots
        self._idle: queue.SimpleQueue[WorkerSlot] = queue.SimpleQueue()
        for slot in slots:
            if not slot.is_out:
                self._idle.put(slot)
        self._dispatch_threads = ThreadPoolExecutor(len(slots))
        self._failure: InputError | None = None

    def run(self) -> None:
        context = self._context
        celery = context.platform.celery
        celery.task(name=DISPATCH_TASK, shared=False)(self._dispatch)
        celery.set_default()  # Its pool's threads look tasks up there, and silently drop others.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self._stop())
        with ExitStack() as stack:
            stack.enter_context(self._every(RENEW_SECONDS, context.leases.renew_all))
            stack.callback(self._close_spares)
            stack.enter_context(self._dispatch_threads)
            stack.enter_context(self._every(BEAT_SECONDS, self._heartbeat.beat))
            stack.enter_context(self._every(POLL_SECONDS, self._heartbeat.sweep))
            stack.enter_context(self._every(POLL_SECONDS, self._wake_idle_slots))
            stack.callback(context.stopping.set)
            # Celery's embeddable worker, which leaves the signals and the logging to us.
            celery.WorkController(
                hostname=context.name,
                queues=[QUEUE],
                pool="threads",
                concurrency=len(self._slots),
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()
        if self._failure:
            raise self._failure

    def _dispatch(self) -> None:
        with self._idle_slot() as slot, self._handling_errors("dispatch"):
            if slot:
                dispatch(self._context, slot, self._wake_another_slot)
            if all(each.has_failed for each in self._slots):
                raise SandboxError(no_usable_gpu(self._slots))

    def _wake_another_slot(self) -> None:
        """One message announces all of an evaluation's models, so each slot passes it on."""
        if not self._idle.empty():
            self._dispatch_threads.submit(self._dispatch)

    def _start_spare(self) -> None:
        """Only an idle slot starts one, so that its import takes no CPU from the slot's model."""
        context = self._context
        with self._idle_slot() as slot, self._handling_errors("start a spare sandbox"):
            if slot and slot.needs_spare and context.accepts_work():
                slot.spares.start_next(context.runtime, context.workspace, slot.cores)
                # A message may have come meanwhile, and found no idle slot.
                dispatch(context, slot, self._wake_another_slot)

    def _close_spares(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda slot: slot.spares.close(), self._slots))

    def _wake_idle_slots(self) -> None:
        """Polls the database for work, as a message may be lost or have gone to a busy worker."""
        platform, idle, offers = self._context.platform, self._idle.qsize(), set()
        for _ in range(idle):
            with self._idle_slot() as slot:
                if slot:
                    slot.check_gpu()
                    offers.add(slot.offered_profiles)
        has_work = self._context.accepts_work() and any(
            next_task_run(platform, profiles)
            or is_check_due(platform, [p.framework for p in profiles])
            for profiles in offers - {()}
        )
        if has_work or any(slot.is_due_for_test for slot in self._slots):
            for _ in range(idle):
                self._dispatch_threads.submit(self._dispatch)
        elif any(slot.needs_spare for slot in self._slots):
            for _ in range(idle):
                self._dispatch_threads.submit(self._start_spare)

    @contextmanager
    def _idle_slot(self) -> Iterator[WorkerSlot | None]:
        """Borrows the slot that has been idle longest, if any, so that calls reach each in turn."""
        try:
            slot = self._idle.get_nowait()
        except queue.Empty:
            slot = None
        try:
            yield slot
        finally:
            if slot:
                self._idle.put(slot)

    def _every(self, seconds: float, action: Callable[[], object]) -> AbstractContextManager[None]:
        def attempt() -> None:
            with self._handling_errors(action.__name__):
                action()

        return every(seconds, attempt)

    @contextmanager
    def _handling_errors(self, action: str) -> Iterator[None]:
        """Logs an error so that the thread can try again, or stops the worker if it is fatal."""
        try:
            yield
        except (SandboxError, SchemaMismatch) as error:
            # Such a worker would otherwise fail everyone's submissions.
            self._failure = error
            self._stop()
        except OperationalError as error:
            log.warning("the database does not answer", action=action, error=str(error.orig))
        except Exception:
            log.exception("unexpected error, trying again", action=action)

    def _stop(self) -> None:
        self._context.stopping.set()
        state.should_stop = 0  # Celery's main loop exits with this code.
