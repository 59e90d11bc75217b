"""A deadline: 200 uploads arrive in a phase's last 10 s, while 50 clients read the leaderboard.

python -m benchmarks.rush [--embedded] [--kilobytes N]

Each of 40 teams has 3 submissions left today and sends 5 at the same instant. A reader asks for the
page again as soon as it has it. A worker runs meanwhile.
"""

import io
import random
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZipFile

import click
import httpx

from competition.tables import Submission
from pgdl.logs import log_to_standard_error
from tests.faults.cluster import PHASE, Cluster, many_machines
from tests.support.site import MEASURE

TEAMS, EACH, DAILY, READERS, SECONDS = 40, 5, 3, 50, 10
LAST_START_SECONDS = 0.5
"""Before the close."""
PAGE = "/competitions/pgdl/phases/phase-1/leaderboard"


class Reply(NamedTuple):
    """A timed response. `sent_at` is when the client had written the request's last byte."""

    response: httpx.Response
    seconds: float
    sent_at: float


def timed(http: httpx.Client, method: str, path: str, **options: Any) -> Reply:
    started, steps = time.time(), {}
    trace = {"trace": lambda step, _: steps.setdefault(step, time.time())}
    response = http.request(method, path, extensions=trace, **options)
    return Reply(response, time.time() - started, steps["http11.send_request_body.complete"])


def entry(number: int, kilobytes: int) -> bytes:
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("complexity.py", MEASURE + b"# rush %d\n" % number)
        archive.writestr("data.bin", random.randbytes(kilobytes * 1024))
    return buffer.getvalue()


def rush(
    cluster: Cluster, entries: list[bytes], closes_at: float
) -> tuple[list[list[Reply]], list[Reply]]:
    """Sends the uploads while readers load the page. Returns each team's replies, and theirs."""
    over = threading.Event()
    moments = [closes_at - random.uniform(LAST_START_SECONDS, SECONDS) for _ in range(TEAMS)]
    http = httpx.Client(
        base_url=cluster.address, trust_env=False, timeout=600, limits=httpx.Limits()
    )

    def read() -> list[Reply]:
        return [timed(http, "GET", PAGE) for _ in iter(over.is_set, True)]

    def send(team: int, content: bytes) -> Reply:
        time.sleep(max(moments[team] - time.time(), 0))
        return timed(
            http,
            "POST",
            f"{PHASE}/submissions",
            files={"file": ("entry.zip", content)},
            headers={"Authorization": f"Bearer {cluster.tokens[team]}"},
        )

    with http, ThreadPoolExecutor(READERS + TEAMS * EACH) as threads:
        uploads = [[threads.submit(send, team, each) for each in entries] for team in range(TEAMS)]
        readers = [threads.submit(read) for _ in range(READERS)]
        try:
            answers = [[upload.result() for upload in team] for team in uploads]
        finally:
            over.set()
        return answers, [reply for reader in readers for reply in reader.result()]


def statuses(replies: list[Reply]) -> list[int]:
    return sorted(reply.response.status_code for reply in replies)


def describe(name: str, replies: list[Reply]) -> None:
    seconds = [reply.seconds for reply in replies]
    print(
        f"{name}: {dict(Counter(statuses(replies)))}; median {statistics.median(seconds):.1f} s, "
        f"slowest {max(seconds):.1f} s"
    )


def describe_times(uploads: list[Reply], closes_at: float) -> None:
    in_time = [each for each in uploads if each.sent_at < closes_at]
    refused = [each for each in in_time if "closed on" in each.response.text]
    delays = [
        datetime.fromisoformat(each.response.json()["submitted_at"]).timestamp() - each.sent_at
        for each in uploads
        if each.response.status_code == 201
    ]
    print(f"sent in time: {len(in_time)}; of those refused as late: {len(refused)}")
    if delays:
        print(f"the longest from a last byte to its recorded time: {max(delays):.2f} s")


@click.command()
@click.option("--embedded", is_flag=True, help="SQLite, not PostgreSQL and Redis.")
@click.option("--kilobytes", default=1, show_default=True, help="The size of each upload.")
def main(embedded: bool, kilobytes: int) -> None:
    log_to_standard_error("warning")
    random.seed(0)
    entries = [entry(number, kilobytes) for number in range(EACH)]
    with (
        TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        (Cluster if embedded else many_machines)(Path(folder), teams=0) as cluster,
    ):
        cluster.in_process_site.organize()
        for _ in range(TEAMS):  # An entry of an earlier day puts each team on the leaderboard.
            cluster.in_process_site.upload(cluster.users[cluster.add_team()])
        cluster.in_process_site.work(lambda gap, _: gap + random.gauss(0, 0.2))
        worker = cluster.add_worker()
        cluster.serve("--no-worker")
        worker.command.wait_for("worker ready")
        closes_at = int(time.time()) + SECONDS + 2
        closes = datetime.fromtimestamp(closes_at, UTC)
        cluster.in_process_site.organize(max_submissions_per_day=DAILY, closes=closes)
        answers, pages = rush(cluster, entries, closes_at)
        recorded = cluster.count(Submission) - TEAMS
    uploads = [reply for team in answers for reply in team]
    describe("uploads", uploads)
    describe("pages", pages)
    describe_times(uploads, closes_at)
    assert all(statuses(team) == [201] * DAILY + [429] * (EACH - DAILY) for team in answers)
    assert recorded == TEAMS * DAILY
    assert set(statuses(pages)) == {200}
    print("nothing failed, and every quota held")


if __name__ == "__main__":
    main()
