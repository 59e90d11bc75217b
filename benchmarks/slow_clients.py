"""What do 500 slow or stalled transfers do to the site, and what does a task's download cost?

python -m benchmarks.slow_clients RELEASE [--s3] [--timeouts]

RELEASE is a checkout of an earlier release. It stores a task of 96 models, and then it and this
checkout each serve a copy of that site, with no proxy. The clients share the site's cores.
Put any package that only the release needs on PYTHONPATH.
"""

import io
import os
import shutil
import socket
import statistics
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from benchmarks.checkout import (
    CHECKOUT,
    THIS_CHECKOUT,
    admin,
    cpu_seconds,
    print_ratios,
    ratio,
    serving,
)
from benchmarks.light_client import entry_zip, request_head
from tests.support.commands import Running
from tests.support.servers import S3
from tests.support.tasks import write_task

API = "/api/v1/competitions/pgdl"
SUBMISSIONS, ARCHIVES = f"{API}/phases/only/submissions", f"{API}/task-archives"
PAGES = ("/healthz", "/competitions/pgdl/phases/only/leaderboard")
FORM, ZIP = "multipart/form-data; boundary=x", "application/zip"
COMPETITION = """
slug: pgdl
title: Slow clients
public_tasks: [public]
phases: [{slug: only, title: Only, opens: 2020-07-15T00:00:00Z, tasks: [hidden],
          max_submissions_per_day: 100}]
"""
WEIGHTS_BYTES = 2_500_000
TICK_SECONDS, ANSWER_SECONDS, START_SECONDS, TIMEOUT_SECONDS = 0.25, 5, 60, 80
ESTABLISHED = 1
PROBES = 60

Figures = dict[str, float | None]
"""None means that no answer came."""


@dataclass(frozen=True)
class Transfers:
    """`count` clients send `start`, and then send or read so many bytes a second."""

    count: int
    start: bytes
    sends: int = 0
    reads: int = 0


def request(method: str, path: str, token: str = "", content_type: str = "") -> bytes:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    headers |= {"Content-Type": content_type, "Content-Length": "45000000"} if content_type else {}
    return request_head(method, path, headers)


def crowd(member: str, organizer: str, task: str) -> list[Transfers]:
    some = bytes(2**20)
    return [
        Transfers(100, request("GET", task, member), reads=10**6),
        Transfers(75, request("GET", task, member)),
        Transfers(25, request("GET", "/api/v1/submissions/1/archive", member)),
        Transfers(25, request("GET", f"{API}/export.zip", organizer)),
        Transfers(50, request("POST", SUBMISSIONS, member, FORM), sends=10**5),
        Transfers(50, request("POST", SUBMISSIONS, "", FORM) + some),
        Transfers(25, request("POST", ARCHIVES, organizer, ZIP) + some, sends=10**5),
        Transfers(25, request("POST", ARCHIVES, organizer, ZIP) + some),
        Transfers(25, request("POST", ARCHIVES, "", ZIP)),
        Transfers(50, b"GET / HTTP/1.1\r\nHo"),
        Transfers(50, b""),
    ]


@contextmanager
def transferring(port: int, kinds: list[Transfers]) -> Iterator[dict[socket.socket, Transfers]]:
    """Keeps the transfers going, and yields their connections."""
    over, scratch = threading.Event(), bytearray(2**20)

    def keep_going() -> None:
        while not over.wait(TICK_SECONDS):
            for connection, kind in clients.items():
                with suppress(OSError):
                    if data := unsent[connection] or bytes(int(kind.sends * TICK_SECONDS)):
                        unsent[connection] = data[connection.send(data) :]
                    if kind.reads:
                        size = int(kind.reads * TICK_SECONDS)
                        connection.recv_into(scratch, size, socket.MSG_TRUNC)

    with ExitStack() as stack:
        clients = {
            stack.enter_context(socket.create_connection(("127.0.0.1", port))): kind
            for kind in kinds
            for _ in range(kind.count)
        }
        unsent = {connection: kind.start for connection, kind in clients.items()}
        for connection in clients:
            connection.setblocking(False)
        (thread := threading.Thread(target=keep_going)).start()
        stack.callback(thread.join)
        stack.callback(over.set)
        yield clients


def state_of(connection: socket.socket) -> tuple[int, int]:
    """The connection's TCP state, and how many bytes it has received."""
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
    return struct.unpack("=B127xQ", info)


def wait_for_downloads(clients: dict[socket.socket, Transfers], deadline: float) -> bool:
    """Whether each download has got its first bytes by then."""
    downloads = [each for each, kind in clients.items() if kind.start.startswith(b"GET /api")]
    while not all(state_of(each)[1] for each in downloads):
        if time.monotonic() > deadline:
            return False
        time.sleep(TICK_SECONDS)
    return True


def set_up(release: Path, folder: Path, variables: dict[str, str]) -> list[str]:
    """Returns the tokens of a participant and an administrator."""
    run = partial(admin, release, PGDL_DATA_DIR=folder / "site", **variables)
    write_task(folder / "hidden", "hidden", seed=1)
    for path in write_task(folder / "public", axes=(3, 2, 2, 2, 2, 2)).rglob("*.hdf5"):
        path.write_bytes(path.read_bytes() + os.urandom(WEIGHTS_BYTES))
    (folder / "competition.yaml").write_text(COMPETITION)
    run("apply", folder / "competition.yaml", "--no-load")
    for name, *options in (["member"], ["admin", "--admin"]):
        run("create-user", f"{name}@example.org", "--name", name, "--password-stdin", *options)
    return [run("token", f"{name}@example.org") for name in ("member", "admin")]


def megabytes(site: Running) -> float:
    return sum(each.memory_info().rss for each in site.descendants()) / 1e6


def milliseconds(
    http: httpx.Client, times: int, *arguments: str, **options: object
) -> float | None:
    """The median time of a request."""
    samples = []
    for _ in range(times):
        started = time.perf_counter()
        try:
            http.request(*arguments, timeout=ANSWER_SECONDS, **options).raise_for_status()
        except httpx.TimeoutException:
            return None
        samples.append(1000 * (time.perf_counter() - started))
        time.sleep(0.02)
    return statistics.median(samples)


def download_cost(site: Running, http: httpx.Client, task: str, times: int) -> float:
    """The site's CPU seconds for a GB."""
    before, size = cpu_seconds(site), 0
    for _ in range(times):
        with http.stream("GET", task) as response:
            size += sum(map(len, response.raise_for_status().iter_raw()))
    return (cpu_seconds(site) - before) / (size / 1e9)


def measure(site: Running, port: int, tokens: list[str], waits_for_timeouts: bool) -> Figures:
    address = f"http://127.0.0.1:{port}"
    member, organizer = ({"Authorization": f"Bearer {token}"} for token in tokens)
    figures: Figures = {}

    def probe(state: str) -> None:
        for path in PAGES:
            name = path.rpartition("/")[2]
            figures[f"{name}, {state}, ms"] = milliseconds(http, PROBES, "GET", path)
        upload = entry_zip(os.urandom(10**6))
        figures[f"a submission, {state}, ms"] = milliseconds(
            http, 1, "POST", SUBMISSIONS, files={"file": ("entry.zip", upload)}
        )
        figures[f"an archive of tasks, {state}, ms"] = milliseconds(
            http, 1, "POST", ARCHIVES, content=upload, headers=organizer | {"Content-Type": ZIP}
        )
        figures[f"memory, {state}, MB"] = megabytes(site)

    with httpx.Client(base_url=address, headers=member, trust_env=False, timeout=120) as http:
        http.post(f"{API}/teams", json={"name": "A", "accept_rules": True}).raise_for_status()
        large = entry_zip(os.urandom(2 * 10**7))
        http.post(SUBMISSIONS, files={"file": ("entry.zip", large)}).raise_for_status()
        task = f"{API}/tasks/{http.get(f'{API}/tasks').json()['items'][0]['id']}/archive"
        figures["first download, CPU s a GB"] = download_cost(site, http, task, 1)
        figures["later downloads, CPU s a GB"] = download_cost(site, http, task, 2)
        probe("idle")
        with transferring(port, crowd(*tokens, task)) as clients:
            started = time.monotonic()
            time.sleep(1)
            early = milliseconds(http, PROBES, "GET", PAGES[0])
            figures["healthz, as they start, ms"] = early
            have_begun = wait_for_downloads(clients, started + (START_SECONDS if early else 0))
            figures["all have begun, s"] = time.monotonic() - started if have_begun else None
            timed_out_at = time.monotonic() + TIMEOUT_SECONDS
            time.sleep(2)  # Until the last ones have filled their buffers.
            probe("loaded")
            if waits_for_timeouts:
                time.sleep(max(timed_out_at - time.monotonic(), 0))
                stalled = [each for each, kind in clients.items() if not (kind.sends or kind.reads)]
                left = sum(state_of(each)[0] == ESTABLISHED for each in stalled)
                figures[f"stalled, open {TIMEOUT_SECONDS} s later"] = left
    return figures


def report(release: Figures, ours: Figures) -> None:
    for figures in (release, ours):
        for name in (path.rpartition("/")[2] for path in PAGES):
            times = (figures[f"{name}, {state}, ms"] for state in ("loaded", "idle"))
            figures[f"{name}, loaded / idle"] = ratio(*times)
    print_ratios(release, ours)
    click.echo(f"A dash for a time means no answer in {ANSWER_SECONDS} s.")


@click.command(help=__doc__)
@click.argument("release", type=CHECKOUT)
@click.option("--s3", is_flag=True, help="Keep the files in a bucket, not in a folder.")
@click.option("--timeouts", is_flag=True, help="Wait, and count the stalled connections left.")
def main(release: Path, s3: bool, timeouts: bool) -> None:
    results = []
    with ExitStack() as stack, redirect_stdout(io.StringIO()):
        folder = Path(stack.enter_context(TemporaryDirectory()))
        variables = {"PGDL_STORE_URL": stack.enter_context(S3(folder / "s3")).url} if s3 else {}
        tokens = set_up(release, folder, variables)
        for number, checkout in enumerate((release, THIS_CHECKOUT)):
            data_dir = shutil.copytree(folder / "site", folder / f"site-{number}")
            with serving(checkout, PGDL_DATA_DIR=data_dir, **variables) as (site, port):
                results.append(measure(site, port, tokens, timeouts))
            assert checkout == release or "Traceback" not in site.output, site.output
    report(*results)


if __name__ == "__main__":
    main()
