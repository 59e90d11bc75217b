"""How one submission spreads over slots, and how teams share them, with a measure that sleeps.

python -m benchmarks.sharing spread flood

Real workers and sandboxes, on PostgreSQL and Redis. Times are read from the workers' logs.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.checkout_site import wait_until_idle
from competition.access.roles import OPERATOR
from competition.submissions.actions import cancel
from tests.faults.cluster import Cluster, Process, many_machines, now, time_of
from tests.support.commands import eventually
from worker.settings import WorkerSettings

MODEL_SECONDS = 5
GRID_OF_96 = (3, 2, 2, 2, 2, 2)
SLEEPER = """
import time

def complexity(model, dataset):  # {salt}
    time.sleep({seconds})
    return 1.0
"""


@contextmanager
def site_with(slots: int) -> Iterator[tuple[Cluster, Process]]:
    with (
        TemporaryDirectory() as folder,
        redirect_stdout(StringIO()),
        many_machines(Path(folder), axes=GRID_OF_96, model_seconds=MODEL_SECONDS) as cluster,
    ):
        worker = cluster.add_worker(slots)
        cluster.serve("--no-worker")
        worker.command.wait_for("worker ready")
        yield cluster, worker


def time_one_submission(slots: int, sample: int | None = None) -> tuple[float, float]:
    """Seconds from an upload to an idle worker until the first model starts, and then to the score.

    With `sample`, only that many models run, and the rest are taken to go at their pace.
    """
    with site_with(slots) as (cluster, worker):
        wait_until_idle(worker.command)
        uploaded_at = now()
        cluster.upload(0, measure=SLEEPER)
        if sample:
            eventually(lambda: len(worker.events("model ended")) >= sample, 1000)
        else:
            cluster.drain(1000)
        scored_at, ends = now(), worker.events("model ended")
    ready_at = min(time_of(end) - timedelta(seconds=end["seconds"]) for end in ends)
    if sample:
        pace = (time_of(ends[-1]) - time_of(ends[0])) / (len(ends) - 1)
        scored_at = time_of(ends[0]) + pace * (math.prod(GRID_OF_96) - 1)
    return (ready_at - uploaded_at).total_seconds(), (scored_at - ready_at).total_seconds()


@click.group(chain=True)
def main() -> None:
    pass


@main.command()
@click.option("--slots", default=8, show_default=True)
@click.option("--sample", type=click.IntRange(2), help="Extrapolate one slot from so many models.")
def spread(slots: int, sample: int | None) -> None:
    (many_cold, many), (one_cold, one) = time_one_submission(slots), time_one_submission(1, sample)
    print(f"1 slot: {one:.1f} s, after a start of {one_cold:.1f} s")
    print(f"{slots} slots: {many:.1f} s, after a start of {many_cold:.1f} s")
    print(f"{one / many:.2f}x sooner; {(one + one_cold) / (many + many_cold):.2f}x with the starts")


@main.command()
@click.option("--repeats", default=3, show_default=True)
def flood(repeats: int) -> None:
    """The other team uploads at the worst moment: as the only slot begins the flooder's slice."""
    with site_with(slots=1) as (cluster, worker):
        for _ in range(50):
            cluster.upload(0, measure=SLEEPER)
        waits = [_wait_behind_flood(cluster, worker) for _ in range(repeats)]
    bound = WorkerSettings().slice_seconds + MODEL_SECONDS
    print(f"taken up after {', '.join(f'{wait:.1f}' for wait in waits)} s")
    print(f"at most {max(waits) / bound:.2f} of a slice and a model, {bound:g} s")


def _wait_behind_flood(cluster: Cluster, worker: Process) -> float:
    def latest_team() -> int | None:
        starts = worker.events("model started")
        return cluster.accepted[starts[-1]["submission"]][0] if starts else None

    eventually(lambda: latest_team() == 0)
    uploaded_at = now()
    submission = cluster.upload(1, measure=SLEEPER)
    eventually(lambda: latest_team() == 1)
    started_at = time_of(worker.events("model started")[-1])
    cancel(cluster.platform, OPERATOR, submission)
    return (started_at - uploaded_at).total_seconds()


if __name__ == "__main__":
    main()
