"""A deadline: 200 uploads arrive within 10 s, while 50 clients read the leaderboard.

python -m benchmarks.rush [--embedded]

Each of 40 teams has 3 submissions left today and sends 5 at the same instant. A reader asks for the
page again as soon as it has it. A worker runs meanwhile.
"""

import random
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from competition.tables import Submission
from pgdl.logs import log_to_standard_error
from tests.faults.cluster import PHASE, Cluster, many_machines
from tests.support.site import MEASURE

TEAMS, EACH, DAILY, READERS, SECONDS = 40, 5, 3, 50, 10
PAGE = "/competitions/pgdl/phases/phase-1/leaderboard"

Reply = tuple[int, float]


def timed(http: httpx.Client, method: str, path: str, **options: object) -> Reply:
    started = time.monotonic()
    return http.request(method, path, **options).status_code, time.monotonic() - started


def rush(cluster: Cluster) -> tuple[list[list[Reply]], list[Reply]]:
    """Each team's answers, and the readers'."""
    over, moments = threading.Event(), [random.uniform(0, SECONDS) for _ in range(TEAMS)]
    http = httpx.Client(
        base_url=cluster.address, trust_env=False, timeout=120, limits=httpx.Limits()
    )

    def read() -> list[Reply]:
        return [timed(http, "GET", PAGE) for _ in iter(over.is_set, True)]

    def send(team: int, number: int) -> Reply:
        time.sleep(moments[team])
        return timed(
            http,
            "POST",
            f"{PHASE}/submissions",
            files={"file": ("complexity.py", MEASURE + b"# rush %d\n" % number)},
            headers={"Authorization": f"Bearer {cluster.tokens[team]}"},
        )

    with http, ThreadPoolExecutor(READERS + TEAMS * EACH) as threads:
        readers = [threads.submit(read) for _ in range(READERS)]
        uploads = [[threads.submit(send, team, n) for n in range(EACH)] for team in range(TEAMS)]
        try:
            answers = [[upload.result() for upload in team] for team in uploads]
        finally:
            over.set()
        return answers, [reply for reader in readers for reply in reader.result()]


def describe(name: str, replies: list[Reply]) -> None:
    statuses, seconds = zip(*replies, strict=True)
    print(
        f"{name}: {dict(Counter(statuses))}; median {statistics.median(seconds):.1f} s, "
        f"slowest {max(seconds):.1f} s"
    )


@click.command()
@click.option("--embedded", is_flag=True, help="SQLite, not PostgreSQL and Redis.")
def main(embedded: bool) -> None:
    log_to_standard_error("warning")
    random.seed(0)
    with (
        TemporaryDirectory() as folder,
        redirect_stdout(StringIO()),
        (Cluster if embedded else many_machines)(Path(folder), teams=0) as cluster,
    ):
        cluster.records.organize(max_submissions_per_day=DAILY)
        for _ in range(TEAMS):  # An entry of an earlier day puts each team on the leaderboard.
            cluster.records.upload(cluster.users[cluster.add_team()])
        cluster.records.work(lambda gap, _: gap + random.gauss(0, 0.2))
        worker = cluster.add_worker()
        cluster.serve("--no-worker")
        worker.command.wait_for("worker ready")
        answers, pages = rush(cluster)
        recorded = cluster.count(Submission) - TEAMS
    describe("uploads", [reply for team in answers for reply in team])
    describe("pages", pages)
    expected = [201] * DAILY + [429] * (EACH - DAILY)
    assert all(sorted(status for status, _ in team) == expected for team in answers)
    assert recorded == TEAMS * DAILY
    assert {status for status, _ in pages} == {200}
    print("nothing failed, and every quota held")


if __name__ == "__main__":
    main()
