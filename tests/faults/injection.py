"""Injects one fault after another into a busy site of many machines, in a seeded order."""

import random
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
import redis
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from competition.infrastructure.broker import QUEUE
from competition.queue import LEASE
from competition.tables import ModelRun, RunState, Submission, Worker
from tests.faults.cluster import many_machines, now, time_of
from tests.support.commands import eventually

RESUME_SECONDS = 60
TIMEOUT_SECONDS = 300

FAULTS = (
    "kill_worker",
    "freeze_worker",
    "empty_redis",
    "restart_postgresql",
    "kill_site_before_its_message",
    "double_messages",
    "corrupt_cache",
    "fill_disk",
)
MORE_FAULTS = ("lose_postgresql_past_the_leases", "stop_worker")


@dataclass
class FaultReport:
    submissions: int = 0
    models: int = 0
    affected_slots: int = 0
    repeated_models: int = 0
    resumed_after_seconds: dict = field(default_factory=lambda: defaultdict(list))


def inject_faults(folder, seed, faults=FAULTS, rounds=1, workers=3, slots=1):
    """Returns a `FaultReport`, after asserting that the site recovered as the docs promise."""
    with many_machines(folder) as cluster, ThreadPoolExecutor(8) as threads:
        for _ in range(workers):
            cluster.add_worker(slots, own_disk=True)
        cluster.serve("--no-worker")
        injector = _Injector(cluster, random.Random(seed), threads)
        injector.inject_while_idle()
        for _ in range(rounds):
            for fault in injector.random.sample(faults, len(faults)):
                injector.inject(fault)
        return injector.audit()


class _Injector:
    def __init__(self, cluster, random, threads):
        self.cluster, self.database, self.broker = cluster, cluster.database, cluster.broker
        self.random, self._threads = random, threads
        self._report, self._recoveries = FaultReport(), []
        self._lapses = 0

    def inject_while_idle(self):
        """Busy slots need no message, so only now does a lost or doubled one matter."""
        for worker in self.cluster.workers:
            worker.command.wait_for("worker ready")
        self._fault = "a lost message, while idle"
        self.double_messages()
        since = now()
        self.kill_site_before_its_message()
        self._record_recovery(self._await_result(self.cluster.workers, since, keep_busy=False))

    def inject(self, fault):
        """Work is timed from when the fault is lifted, or else from the end of the injection."""
        self._await_result(self.cluster.workers, now())
        print(f"{now():%H:%M:%S} {fault}")
        self._fault, self._lifted_at = fault, None
        affected = getattr(self, fault)()
        workers = [affected] if affected else self.cluster.workers
        self._record_recovery(self._await_result(workers, self._lifted_at or now()))

    def audit(self):
        cluster, report = self.cluster, self._report
        for fault, recovery in self._recoveries:
            report.resumed_after_seconds[fault].append(recovery.result())
        assert max(map(max, report.resumed_after_seconds.values())) < RESUME_SECONDS, report
        cluster.drain()
        cluster.audit()
        self._await_listeners()
        report.submissions, report.models = len(cluster.accepted), cluster.count(ModelRun)
        report.repeated_models = cluster.repeats(cluster.workers)
        assert report.repeated_models <= report.affected_slots
        with cluster.platform.reading() as session:
            assert sum(session.scalars(select(ModelRun.faults))) <= self._lapses
        for process in (cluster.site, *cluster.workers):
            process.command.process.terminate()
            assert process.command.process.wait(30) == 0
            for secret in (self.database.password, self.broker.password, *cluster.tokens):
                assert secret not in process.output
        return report

    def kill_worker(self):
        worker, run = self._mid_model(leases_lapse=True)
        lease = self._lease_of(run)
        worker.kill()
        freed = self._threads.submit(self._await_release, lease)
        self._recoveries.append(("kill_worker, its model", freed))
        worker.start()
        return worker

    def stop_worker(self):
        worker, _ = self._mid_model()
        worker.command.process.terminate()
        assert worker.command.process.wait(10) == 0
        worker.start()
        return worker

    def freeze_worker(self):
        worker, run = self._mid_model(leases_lapse=True)
        worker.command.process.send_signal(signal.SIGSTOP)
        try:
            frozen_at = time.monotonic()
            self._record_recovery(self._await_release(self._lease_of(run)), "its model")
            time.sleep(max(0, frozen_at + LEASE.total_seconds() + 2 - time.monotonic()))
        finally:
            worker.command.process.send_signal(signal.SIGCONT)
        return worker

    def empty_redis(self):
        self.broker.empty()
        self.broker.kill()
        self._upload()
        time.sleep(3)
        self.broker.start()

    def _await_listeners(self):
        """Every worker has found its way back to the broker. Only idle ones ask for messages."""
        with redis.Redis.from_url(self.broker.url) as client:

            def listeners():
                return sum(each["cmd"] == "brpop" for each in client.client_list())

            self.cluster.platform.notifier.notify()
            eventually(lambda: listeners() == len(self.cluster.workers), RESUME_SECONDS)
            eventually(lambda: not client.llen(QUEUE), RESUME_SECONDS)

    def double_messages(self):
        with redis.Redis.from_url(self.broker.url) as client, client.monitor() as monitor:
            self.cluster.platform.notifier.notify()
            sent = next(c for c in monitor.listen() if c["command"].startswith(f"LPUSH {QUEUE} "))
            client.lpush(QUEUE, *[sent["command"].split(" ", 2)[2]] * 20)

    def restart_postgresql(self, down_seconds=3):
        self._mid_model(loses_work=False)
        self.database.kill()
        time.sleep(down_seconds)
        self.database.start()

    def lose_postgresql_past_the_leases(self):
        self._report.affected_slots += sum(worker.slots for worker in self.cluster.workers)
        self.restart_postgresql(LEASE.total_seconds() + 5)

    def kill_site_before_its_message(self):
        """A frozen Redis holds back the message. The upload's answer may be sent before it."""
        cluster = self.cluster
        before, team = cluster.count(Submission), cluster.add_team()
        self.broker.process.send_signal(signal.SIGSTOP)
        try:
            upload = self._threads.submit(cluster.upload, team, f"cut off {before}")
            eventually(lambda: cluster.count(Submission) > before)
            cluster.site.kill()
        finally:
            self.broker.process.send_signal(signal.SIGCONT)
        assert isinstance(upload.exception(), httpx.TransportError | None)
        cluster.site.start()
        cluster.site.command.wait_for("The site is at")
        cluster.upload(team, f"cut off {before}")

    def corrupt_cache(self):
        """The training set is mapped by the running model, and a later one will get the weights."""
        worker, _ = self._mid_model()
        before = len(worker.events("replacing damaged files in the cache"))
        cache = worker.home / "cache"
        for path in [*cache.glob("dataset-*/inputs.npy"), *cache.glob("model-*/" + "?" * 64)]:
            with path.open("r+b") as file:
                file.seek(-8, 2)
                file.write(self.random.randbytes(8))
        self._lifted_at = now()
        eventually(lambda: len(worker.events("replacing damaged files in the cache")) > before)
        return worker

    def fill_disk(self):
        worker, _ = self._mid_model()
        filler = worker.home / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            for _ in range(64):  # Twice the disk.
                file.write(bytes(2**20))
        eventually(lambda: self.cluster.count(Worker, Worker.unhealthy_reason.contains("disk")))
        started = len(worker.events("model started"))
        time.sleep(4)
        assert len(worker.events("model started")) == started
        filler.unlink()
        return worker

    def _mid_model(self, loses_work=True, leases_lapse=False):
        """A worker that has just begun a model, in a sandbox that has served one before."""
        worker = self.random.choice(self.cluster.workers)
        self._await_result([worker], now())
        self._report.affected_slots += worker.slots * loses_work
        self._lapses += worker.slots * leases_lapse
        return worker, eventually(worker.current_run)

    def _keep_busy(self):
        slots = sum(worker.slots for worker in self.cluster.workers)
        while self.cluster.count(ModelRun, ModelRun.state == RunState.PENDING) < 8 * slots:
            self._upload()

    def _upload(self):
        """As a team that has nothing running, so that its models enter the queue at once."""
        idle = self.cluster.idle_teams()
        self.cluster.upload(self.random.choice(idle) if idle else self.cluster.add_team())

    def _await_result(self, workers, since, keep_busy=True):
        """Seconds from `since` until one of them took up a model that it went on to finish."""

        def first_start():
            if keep_busy:
                self._keep_busy()
            for worker in workers:
                ended = {e["run"] for e in worker.events("model ended") if time_of(e) > since}
                for start in worker.events("model started"):
                    if time_of(start) > since and start["run"] in ended:
                        return time_of(start)
            return None

        return (eventually(first_start, TIMEOUT_SECONDS) - since).total_seconds()

    def _lease_of(self, run):
        with self.cluster.platform.reading() as session:
            return session.get(ModelRun, run).lease_token

    def _await_release(self, lease):
        since = now()

        def is_released():
            with suppress(OperationalError):
                return lease is None or not self.cluster.count(
                    ModelRun, ModelRun.lease_token == lease
                )

        eventually(is_released, TIMEOUT_SECONDS)
        return (now() - since).total_seconds()

    def _record_recovery(self, seconds, part=""):
        name = f"{self._fault}, {part}" if part else self._fault
        self._report.resumed_after_seconds[name].append(seconds)
