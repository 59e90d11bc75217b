"""A site and a worker with one slot, run from any checkout through its commands and its API."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import httpx

from benchmarks.checkout import admin, cpu_seconds, pgdl_in, serving
from tests.support.commands import Running, eventually, running

_COMPETITION = "/api/v1/competitions/timing"
_METRICS_TOKEN = "only-for-this-benchmark"
_QUIET_SECONDS = 4  # Longer than a worker takes to notice a cancellation and then to poll.
_upload_numbers = count()


@dataclass
class CheckoutSite:
    http: httpx.Client
    worker: Running
    tokens: list[str]

    def call(self, method: str, path: str, team: int = 0, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.tokens[team]}"}
        return self.http.request(method, path, headers=headers, **options).raise_for_status().json()

    def upload(self, body: str, team: int = 0) -> str:
        """Uploads a TensorFlow measure of one line, and returns the submission's path."""
        source = f"import time\ndef complexity(model, dataset):  # {next(_upload_numbers)}\n {body}"
        path, files = f"{_COMPETITION}/phases/only/submissions", {"file": ("complexity.py", source)}
        return f"/api/v1/submissions/{self.call('POST', path, team, files=files)['id']}"

    def require_scored(self, submission: str, team: int = 0) -> None:
        verdict = eventually(lambda: self.call("GET", submission, team)["verdict"], 600, 0.5)
        if verdict != "ok":
            raise click.ClickException(f"The verdict is {verdict}.\n{self.worker.output}")

    def models_ended(self) -> int:
        return int(self.worker.output.count("model ended"))

    def charged_seconds(self) -> float:
        """All teams' slot hours, in seconds."""
        headers = {"Authorization": f"Bearer {_METRICS_TOKEN}"}
        metrics = self.http.get("/metrics", headers=headers).text
        return float(re.findall(r"^pgdl_slot_seconds_total (\S+)", metrics, re.MULTILINE)[0])


def wait_until_idle(worker: Running) -> None:
    """Until it has finished whatever it does between submissions."""
    before = -1.0
    while (used := cpu_seconds(worker)) > before + 0.15 * _QUIET_SECONDS:
        before = used
        time.sleep(_QUIET_SECONDS)


@contextmanager
def open_site(
    checkout: Path, hidden: Path, public: Path | None = None, teams: int = 1, **settings: object
) -> Iterator[CheckoutSite]:
    """A new site with one phase. It uses bubblewrap and TensorFlow."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        variables = {
            "PGDL_DATA_DIR": Path(name, "data"),
            "PGDL_SANDBOX": "bubblewrap",
            "PGDL_FRAMEWORKS": "tensorflow",
            "PGDL_METRICS_TOKEN": _METRICS_TOKEN,
            **settings,
        }
        (file := Path(name, "competition.yaml")).write_text(_competition(hidden, public))
        admin(checkout, "apply", file, "--no-load", **variables)
        emails = [f"team-{number}@example.org" for number in range(teams)]
        for email in emails:
            options = ("--name", "Participant", "--password-stdin")
            admin(checkout, "create-user", email, *options, **variables)
        tokens = [admin(checkout, "token", email, **variables) for email in emails]
        worker = stack.enter_context(
            running("worker", "--slots", 1, program=pgdl_in(checkout), **variables)
        )
        _, port = stack.enter_context(serving(checkout, **variables))
        address = f"http://127.0.0.1:{port}"
        worker.wait_for("worker ready")
        http = stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))
        opened = CheckoutSite(http, worker, tokens)
        for team in range(teams):
            opened.call("POST", f"{_COMPETITION}/teams", team, json={"name": f"Team {team}"})
        yield opened


def _competition(hidden: Path, public: Path | None) -> str:
    phase = {"slug": "only", "title": "Only", "opens": "2020-01-01T00:00:00Z", "tasks": [hidden]}
    competition = {
        "slug": "timing",
        "title": "Timing",
        "public_tasks": [public] if public else [],
        "phases": [phase | {"max_submissions_per_day": 1000}],
    }
    return json.dumps(competition, default=str)
