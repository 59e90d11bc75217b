"""A worker: Celery gives its slots their turns, and two threads beside it keep things moving.

The threads are outside Celery because the broker may be what failed.
"""

import queue
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import structlog
from celery.exceptions import SecurityWarning
from celery.signals import worker_ready, worker_shutting_down
from celery.worker import state

from competition import heartbeats
from competition.broker import QUEUE, TURN
from competition.platform import Platform
from competition.queue import sweep
from ingestion_program.sandbox import Launcher, SandboxError
from worker.cache import Cache
from worker.launchers.choice import Launchers
from worker.leases import Leases
from worker.self_test import self_test
from worker.settings import WorkerSettings
from worker.shop import Shop
from worker.slots import open_slots
from worker.turn import take_turn
from worker.workspace import hold_workspace

log = structlog.get_logger()

_RENEW_SECONDS = 1
_SWEEP_SECONDS = 2


def run_worker(settings: WorkerSettings, gpus: str | None = None, slots: int | None = None) -> None:
    """Works until SIGTERM or SIGINT. Raises `SandboxError` if its sandbox fails the self-test."""
    with Platform(settings) as platform, hold_workspace(settings.data_dir) as workspace:
        launchers = Launchers(settings, workspace.name)
        kind = launchers.choose()
        if kind == "docker":
            launchers.docker().remove_orphans()
        self_test(launchers.make(kind), settings.runtime, workspace.folder)
        shop = Shop(
            name=workspace.name,
            platform=platform,
            cache=Cache(platform.store, settings.data_dir / "datasets", workspace.folder),
            leases=Leases(platform),
            runtime=settings.runtime,
            workspace=workspace.folder,
            slice_seconds=settings.slice_seconds,
            stopping=threading.Event(),
        )
        with open_slots(launchers, kind, gpus=gpus, count=slots, workspace=shop.workspace) as all_:
            log.info("worker ready", name=shop.name, sandbox=kind, slots=len(all_))
            _Worker(shop, kind, all_).run()


class _Worker:
    def __init__(self, shop: Shop, kind: str, slots: Sequence[Launcher]) -> None:
        self._shop, self._kind, self._size = shop, kind, len(slots)
        self._idle: queue.SimpleQueue[Launcher] = queue.SimpleQueue()
        for launcher in slots:
            self._idle.put(launcher)
        self._failure: SandboxError | None = None

    def run(self) -> None:
        shop = self._shop
        celery = shop.platform.celery
        celery.conf.worker_redirect_stdouts = False
        celery.task(name=TURN, shared=False)(self._turn)
        worker_shutting_down.connect(self._stop)
        worker_ready.connect(self._take_signals)
        # Celery warns against root whatever the serializer; no message of ours carries code.
        warnings.simplefilter("ignore", SecurityWarning)
        with ExitStack() as stack:
            stack.callback(heartbeats.sign_off, shop.platform, shop.name)
            stack.enter_context(_every(_RENEW_SECONDS, shop.leases.renew_all))
            stack.enter_context(_every(_SWEEP_SECONDS, self._sweep))
            stack.callback(shop.stopping.set)
            celery.Worker(
                hostname=shop.name,
                queues=[QUEUE],
                pool="threads",
                concurrency=self._size,
                loglevel="ERROR",
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()
        if self._failure:
            raise self._failure

    def _turn(self) -> None:
        launcher = self._idle.get()
        try:
            take_turn(self._shop, launcher)
        except SandboxError as error:
            # A broken worker would otherwise fail everyone's submissions.
            self._failure = error
            self._stop()
        finally:
            self._idle.put(launcher)

    def _sweep(self) -> None:
        heartbeats.beat(self._shop.platform, self._shop.name, self._kind, self._size)
        sweep(self._shop.platform, idle_slots=self._idle.qsize())

    def _take_signals(self, **_signal_arguments: object) -> None:
        """Celery's own handlers print before they tell us, which fails if the terminal is gone."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stop())

    def _stop(self, **_signal_arguments: object) -> None:
        self._shop.stopping.set()
        state.should_stop = 0  # Celery's main loop exits with this code.


@contextmanager
def _every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            try:
                action()
            except Exception:  # Whatever failed may be back in a moment; this thread must be too.
                log.exception("trying again", action=action.__name__)
            done.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
