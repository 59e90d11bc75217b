"""How soon does a trial answer, and how soon does cancelling free a slot?

python benchmarks/responsiveness.py [--repeats 5]

Starts a real site and a worker with one slot, and times both through the API. The slot counts as
free when the worker has no sandbox left.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from competition.accounts.tokens import issue_token
from competition.accounts.users import create_user
from competition.infrastructure.settings import Settings
from competition.organizing.applying import save_competition
from competition.specs.competition import UNLIMITED, CompetitionSpec, PhaseSpec
from competition.specs.manifest import store_task
from competition.upgrade.opening import open_platform
from pgdl.client import Client
from tasks_data.storage.layout import open_tasks
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import RECIPES, read_recipe
from tests.support.tasks import write_task

PLACE = ("timing", "only")


def set_up(data_dir: Path, tasks: Path) -> str:
    """Returns a participant's token. Only trials are timed, so the hidden task is a tiny one."""
    with (
        open_platform(Settings(data_dir=data_dir)) as platform,
        open_tasks(tasks) as (task, *_),
        open_tasks(write_task(data_dir.with_name("hidden"))) as (hidden,),
    ):
        phase = PhaseSpec(
            slug=PLACE[1],
            title="Only",
            opens=datetime.now(UTC),
            tasks={hidden.name: store_task(platform.store, hidden, scored=True)},
            max_submissions_per_day=UNLIMITED,
        )
        public = {task.name: store_task(platform.store, task, scored=False)}
        spec = CompetitionSpec(slug=PLACE[0], title="Timing", public_tasks=public, phases=[phase])
        save_competition(platform, spec)
        user = create_user(platform, "participant@example.org", "Participant", "never used")
        return issue_token(platform, user.email, "benchmark")


@contextmanager
def command(data_dir: Path, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    environment = os.environ | {"PGDL_DATA_DIR": str(data_dir), "PGDL_SANDBOX": "bubblewrap"}
    line = [sys.executable, "-m", "pgdl", *arguments]
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)


def one_round(
    client: Client, worker: psutil.Process, file: Path, number: int
) -> tuple[float, float]:
    """Seconds from an upload to its trial's answer, and from cancelling to an empty slot."""

    def upload(body: str) -> int:
        file.write_text(f"import time\ndef complexity(model, dataset):\n    {body}  # {number}\n")
        return client.submit(*PLACE, file).id

    started = time.monotonic()
    trivial = upload("return 1.0")
    wait_until(lambda: client.submission(trivial).trial)
    trial_seconds = time.monotonic() - started
    *_, finished = client.follow(trivial)
    assert finished.verdict == "ok"
    wait_until(lambda: not worker.children())

    endless = upload("open('/proc/self/comm', 'w').write('endless'); time.sleep(250)")
    wait_until(lambda: "endless" in descendant_names(worker))
    started = time.monotonic()
    client.cancel(endless)
    wait_until(lambda: not worker.children())
    return trial_seconds, time.monotonic() - started


def descendant_names(process: psutil.Process) -> list[str]:
    try:
        return [child.name() for child in process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


@click.command()
@click.option("--repeats", default=5, show_default=True)
@click.option(
    "--tasks",
    type=click.Path(exists=True, path_type=Path),
    help="Use this task, not the public example.",
)
def main(repeats: int, tasks: Path | None) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        if tasks is None:
            tasks = folder / "tasks"
            list(build_tasks([read_recipe(next((RECIPES / "public").glob("*.yaml")))], tasks, 2))
        token = set_up(folder / "data", tasks)
        with (
            command(folder / "data", "serve", "--port", "0", "--no-worker") as site,
            command(folder / "data", "worker", "--slots", "1") as worker,
            Client(re.findall(r"http\S+", site.stdout.readline())[0], token) as client,
        ):
            client.create_team(PLACE[0], "Team A")
            wait_until(lambda: client.quota(*PLACE).worker_is_alive)
            # The first round fills the worker's cache.
            _, *rounds = (
                one_round(client, psutil.Process(worker.pid), folder / "complexity.py", number)
                for number in range(repeats + 1)
            )
    for title, seconds in zip(("trial", "cancel"), zip(*rounds, strict=True), strict=True):
        print(f"{title}: median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
