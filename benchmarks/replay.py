"""How many model results a second can PostgreSQL and Redis carry?

python -m benchmarks.replay [--submissions 1105] [--slots 1000] [--minutes M] [--against DIR]

2020's shape: 47 teams send 1,105 submissions, and each runs on all 454 models. No model is run and
the values are random. All else is a worker's own code, called as often for each result as it is
at five seconds a model: claiming, storing, renewing, reporting in, sweeping and scoring.
"""

import multiprocessing
import random
import re
import subprocess
import time
from dataclasses import dataclass
from math import inf, prod
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.checkout import CHECKOUT, python_in, tree_cpu_seconds
from competition import queue
from competition.infrastructure.migrations import require_current
from competition.infrastructure.platform import Platform
from competition.infrastructure.settings import Settings
from competition.queue import heartbeats
from competition.queue.checks import is_check_due
from competition.tables import Evaluation, ModelRun, RunState
from competition.upgrade.opening import open_platform
from ingestion_program.contract.verdicts import Outcome, Verdict
from pgdl.logs import log_to_standard_error
from tasks_data.storage.layout import open_tasks
from tests.faults.cluster import count
from tests.support.servers import PostgreSQL, Redis, Server
from tests.support.site import Site, profiles_of, slots_of
from tests.support.tasks import write_task
from worker.heartbeat import SWEEP_BACK_OFF_SECONDS
from worker.service import BEAT_SECONDS, POLL_SECONDS, RENEW_SECONDS

TEAMS = 47
GRIDS = [(3, 2, 2, 2, 2, 2)] * 2 + [(2,) * 6, (3, 3, 3, 2), (3, 2, 2, 2, 2)] + [(2,) * 5] * 3
MODEL_SECONDS = 5
MODELS_IN_A_SLICE = 30 // MODEL_SECONDS
SLOTS_OF_A_WORKER = 8
RUNTIME = {"sandbox": "docker", "threads": 1, "onednn": True, "tensorflow": "2.21.0"}
PROFILES = profiles_of(runtime=RUNTIME)
SLOTS = slots_of(SLOTS_OF_A_WORKER, runtime=RUNTIME)


@dataclass
class Slot:
    claim: queue.Claim | None = None
    served: int = 0


class Worker:
    """Makes the database calls of a busy worker, without running any model."""

    def __init__(self, platform: Platform, name: str) -> None:
        self.platform, self.name = platform, name
        self.slots = [Slot() for _ in range(SLOTS_OF_A_WORKER)]
        self._seconds = 0

    def pass_one_models_time(self) -> bool:
        """Makes the calls that fall within one model's run. Returns whether any slot has work."""
        platform = self.platform
        for _ in range(MODEL_SECONDS // RENEW_SECONDS):
            queue.renew_many(platform, [slot.claim for slot in self.slots if slot.claim])
        self._seconds += MODEL_SECONDS
        if self._seconds % BEAT_SECONDS < MODEL_SECONDS:
            with platform.reading() as session:
                require_current(session.connection())
            heartbeats.record_heartbeat(platform, self.name, "docker", SLOTS)
        if self._seconds % SWEEP_BACK_OFF_SECONDS < MODEL_SECONDS:
            heartbeats.claim_sweep(platform, self.name)
        for slot in self.slots:
            self._next_model(slot)
        return any(slot.claim for slot in self.slots)

    def _next_model(self, slot: Slot) -> None:
        platform, before, slot.claim = self.platform, slot.claim, None
        if before:
            outcome = Outcome(Verdict.OK, random.random(), MODEL_SECONDS, 2**30)
            queue.store_outcome(platform, before, outcome, RUNTIME)
            slot.served += 1
            if slot.served % MODELS_IN_A_SLICE:
                slot.claim = queue.claim_model(platform, before.task_run_id, self.name, PROFILES)
        while (
            not slot.claim
            and not is_check_due(platform)
            and (due := queue.next_task_run(platform, PROFILES))
        ):
            slot.claim = queue.claim_model(platform, due, self.name, PROFILES)


def work(settings: Settings, names: list[str], deadline: float) -> float:
    """Returns the CPU seconds that it took."""
    log_to_standard_error("warning")
    with open_platform(settings) as platform:
        workers = [Worker(platform, name) for name in names]
        started = time.process_time()
        unfinished = Evaluation.verdict.is_(None)
        while time.monotonic() < deadline and count(platform, Evaluation, unfinished):
            if not [worker for worker in workers if worker.pass_one_models_time()]:
                time.sleep(0.1)
    return time.process_time() - started


def admit_all(platform: Platform, folder: Path, submissions: int) -> None:
    for number, axes in enumerate(GRIDS):
        write_task(folder, f"task_{number}", axes=axes, seed=number)
    with open_tasks(folder) as tasks:
        site = Site(platform, {task.name: task for task in tasks})
        site.organize(tasks=list(site.task_files))
    teams = [site.member(f"T{number}") for number in range(TEAMS)]
    for number in range(submissions):
        site.upload(teams[number % TEAMS])


def servers_seconds(*servers: Server) -> float:
    return sum(tree_cpu_seconds(server.process.pid) for server in servers)


def replay_in(checkout: Path, **options: float) -> int:
    """The results a second of that checkout's own replay."""
    command = [*python_in(checkout), "-m", "benchmarks.replay"]
    command += [f"--{name}={value}" for name, value in options.items()]
    output = subprocess.check_output(command, text=True)
    return int(re.findall(r"(\d+) a second", output)[0])


@click.command()
@click.option("--submissions", default=1105, show_default=True)
@click.option("--slots", default=1000, show_default=True, help="Models in flight at once.")
@click.option("--processes", default=3, show_default=True, help="That stand for the workers.")
@click.option("--minutes", default=inf, help="Stop after this long, not with the last result.")
@click.option("--against", type=CHECKOUT, help="Another checkout, whose replay is run afterwards.")
def main(
    submissions: int, slots: int, processes: int, minutes: float, against: Path | None
) -> None:
    log_to_standard_error("warning")
    with (
        TemporaryDirectory() as name,
        PostgreSQL(Path(name, "postgresql"), durable=True) as database,
        Redis(Path(name, "redis")) as broker,
    ):
        settings = Settings(
            data_dir=Path(name, "site"), database_url=database.url, broker_url=broker.url
        )
        with open_platform(settings) as platform:
            admit_all(platform, Path(name, "tasks"), submissions)
            names = [f"worker-{number}" for number in range(slots // SLOTS_OF_A_WORKER)]
            deadline = time.monotonic() + 60 * minutes
            shares = [(settings, names[first::processes], deadline) for first in range(processes)]
            with multiprocessing.get_context("spawn").Pool(processes) as pool:
                started, spent = time.monotonic(), servers_seconds(database, broker)
                working = pool.starmap_async(work, shares)
                while not working.ready():
                    queue.sweep(platform)
                    working.wait(POLL_SECONDS)
                own = sum(working.get())
                seconds = time.monotonic() - started
                spent = servers_seconds(database, broker) - spent
            results = count(platform, ModelRun, ModelRun.state == RunState.DONE)
            scored = count(platform, Evaluation, Evaluation.verdict == Verdict.OK)
            assert not count(platform, Evaluation, Evaluation.verdict != Verdict.OK)
            assert time.monotonic() > deadline or results == submissions * sum(map(prod, GRIDS))
            repeated = count(platform, ModelRun, ModelRun.faults > 0)
    rate = results / seconds
    print(f"{results:,} results in {seconds:.0f} s, {repeated} of them after a lapsed lease")
    print(f"{scored} of {submissions} submissions scored")
    print(f"{rate:.0f} a second, which feeds {rate * MODEL_SECONDS:,.0f} GPUs")
    print(f"PostgreSQL and Redis took {1000 * spent / results:.2f} ms of CPU for each")
    print(f"The workers' code took {1000 * own / results:.2f} ms")
    if against:
        options = {"submissions": submissions, "slots": slots, "processes": processes}
        theirs = replay_in(against, **options, minutes=minutes)
        print(f"{rate / theirs:.2f} times the {theirs} a second of {against}")


if __name__ == "__main__":
    main()
