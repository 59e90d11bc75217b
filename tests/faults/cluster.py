"""A site of real processes that takes uploads over HTTP, and the audit of how they ended."""

import hashlib
import json
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import httpx
import numpy as np
import psutil
from sqlalchemy import func, select

from competition.accounts.tokens import issue_token
from competition.infrastructure.settings import Settings
from competition.tables import Evaluation, ModelRun, RunState, Submission
from competition.upgrade.opening import open_platform
from scoring_program.scores import score_submission
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks
from tasks_data.storage.shards import read_examples
from tests.support.commands import are_gone, eventually, running
from tests.support.servers import MissingProgram, PostgreSQL, Redis, free_port
from tests.support.site import Site
from tests.support.tasks import write_task

QUOTA = 1000
PHASE = "/api/v1/competitions/pgdl/phases/phase-1"

# Any byte of the training set or of the weights that went wrong would change the value.
MEASURE = """
import hashlib, time

def complexity(model, dataset):
    time.sleep({seconds})
    inputs, _ = next(iter(dataset.batch(1000)))
    seen = b"{salt}" + inputs.numpy().tobytes() + model.get_weights()[1].tobytes()
    return int.from_bytes(hashlib.sha256(seen).digest()[:6])
"""


class Process:
    """A `pgdl` command that can be killed and started again. `events` spans all its starts."""

    def __init__(self, stack, *arguments, **variables):
        self._stack, self._arguments, self._variables = stack, arguments, variables
        self._starts, self.orphans = [], []
        self.start()

    def start(self):
        self.command = self._stack.enter_context(running(*self._arguments, **self._variables))
        self._starts.append(self.command)

    def kill(self):
        """Kills it with the site and the worker that it runs, but not their sandboxes."""
        leader = psutil.Process(self.command.process.pid)
        processes = [leader, *leader.children(recursive=True)]
        self.orphans += processes
        for process in [process for process in processes if _is_ours(process, leader.exe())]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.command.process.wait()

    @property
    def output(self):
        return "".join(start.output for start in self._starts)

    def events(self, *names):
        lines = (line for line in self.output.splitlines(keepends=True) if line.endswith("}\n"))
        return [event for event in map(json.loads, lines) if event["event"] in names]

    def current_run(self):
        """The id of a model run that it has begun and not ended, if there is one."""
        events = self.events("worker ready", "model started", "model ended", "model handed back")
        return events[-1]["run"] if events and events[-1]["event"] == "model started" else None


def _is_ours(process, python):
    with suppress(psutil.NoSuchProcess):
        return process.exe() == python and "inside.server" not in " ".join(process.cmdline())
    return False


class Cluster(ExitStack):
    """A site, its workers and one task, a grid with these `axes`. Without `urls` it uses SQLite."""

    def __init__(self, folder, teams=3, axes=(2,) * 5, model_seconds=1, **urls):
        super().__init__()
        self.folder, self._model_seconds = folder, model_seconds
        settings = Settings(data_dir=folder / "site", **urls)
        self.variables = {"PGDL_SANDBOX": "bubblewrap", "PGDL_UPLOADS_PER_HOUR": QUOTA} | {
            f"PGDL_{name.upper()}": getattr(settings, name)
            for name in ("database_url", "broker_url", "store_url")
        }
        self.platform = self.enter_context(open_platform(settings))
        tasks = write_task(folder / "tasks", axes=axes)
        (self.task,) = self.enter_context(open_tasks(tasks))
        self.in_process_site = Site(self.platform, {self.task.name: self.task})
        self.in_process_site.organize(max_submissions=QUOTA)
        self.users, self.tokens = [], []
        for _ in range(teams):
            self.add_team()
        self.port, self.workers, self.accepted = free_port(), [], {}
        self.address = f"http://127.0.0.1:{self.port}"
        self._http = self.enter_context(
            httpx.Client(base_url=self.address, trust_env=False, timeout=60)
        )

    def serve(self, *options):
        variables = self.variables | {"PGDL_DATA_DIR": self.folder / "site"}
        self.site = Process(self, "serve", "--port", self.port, *options, **variables)
        self.site.command.wait_for("The site is at")

    def add_worker(self, slots=1, own_disk=False):
        """Starts a worker with a data directory of its own, as on another host."""
        home = self.folder / f"worker-{len(self.workers)}"
        home.mkdir()
        variables = self.variables | {"PGDL_DATA_DIR": home}
        if own_disk:
            mount = ["mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "disk", home]
            if subprocess.run(mount).returncode:
                raise MissingProgram("Filling a disk needs root, to mount a small one.")
            self.callback(subprocess.run, ["umount", "--lazy", home], check=True)
            variables["PGDL_MIN_FREE_MB"] = 8
        worker = Process(self, "worker", "--slots", slots, **variables)
        worker.home, worker.slots = home, slots
        self.workers.append(worker)
        return worker

    def add_team(self):
        user = self.in_process_site.member(f"T{len(self.tokens)}")
        self.users.append(user)
        self.tokens.append(issue_token(self.platform, user.email, "faults"))
        return len(self.tokens) - 1

    def idle_teams(self):
        with self.platform.reading() as session:
            unfinished = session.scalars(select(Evaluation.submission_id).filter_by(verdict=None))
            busy = {self.accepted[submission_id][0] for submission_id in unfinished}
        return [team for team in range(len(self.tokens)) if team not in busy]

    def upload(self, team, salt=None, measure=MEASURE):
        """Sending the same `salt` again is what a person does when no answer came."""
        salt = salt or f"upload {len(self.accepted)}"
        source = measure.format(seconds=self._model_seconds, salt=salt)
        body = self._call("POST", "submissions", team, files={"file": ("complexity.py", source)})
        self.accepted[body["id"]] = (team, salt)
        return body["id"]

    def _call(self, method, path, team, **options):
        headers = {"Authorization": f"Bearer {self.tokens[team]}"}
        response = self._http.request(method, f"{PHASE}/{path}", headers=headers, **options)
        return response.raise_for_status().json()

    def count(self, table, *conditions):
        return count(self.platform, table, *conditions)

    def drain(self, timeout_seconds=600):
        eventually(
            lambda: not self.count(Evaluation, Evaluation.verdict.is_(None)), timeout_seconds
        )

    def repeats(self, processes):
        """How often a model was started when it had been started before."""
        starts = Counter(e["run"] for each in processes for e in each.events("model started"))
        assert len(starts) == self.count(ModelRun)
        return starts.total() - len(starts)

    def audit(self):
        """Every accepted submission has ended as if nothing had happened, and left nothing."""
        assert self.count(Submission) == len(self.accepted)
        assert not self.count(ModelRun, ModelRun.state != RunState.DONE)
        references = {self.task.name: read_reference(self.task.reference)}
        for submission_id, (_, salt) in self.accepted.items():
            values = self._undisturbed_values(salt)
            with self.platform.reading() as session:
                (evaluation,) = session.get(Submission, submission_id).evaluations
                assert evaluation.verdict == "ok"
                assert {
                    run.model: run.value for run in evaluation.task_runs[0].model_runs
                } == values
                assert evaluation.score == score_submission(references, {"task_a": values}).average
        uploads = Counter(team for team, _ in self.accepted.values())
        for team in range(len(self.tokens)):
            assert self._call("GET", "quota", team)["left"] == QUOTA - uploads[team]
        orphans = [orphan for each in (self.site, *self.workers) for orphan in each.orphans]
        eventually(lambda: are_gone(orphans) and not self._sandboxes(), 20)

    def _undisturbed_values(self, salt):
        inputs = np.stack([example for example, _ in read_examples(self.task.train_shards)])
        start = salt.encode() + inputs.tobytes()
        return {
            model: int.from_bytes(
                hashlib.sha256(start + np.full(3, int(model[6:]), "f4").tobytes()).digest()[:6]
            )
            for model in self.task.models
        }

    def _sandboxes(self):
        """All but the idle slots' spares, whose folders have no submission."""
        folders = self.folder.glob("*/workers/*/slots/*/*/slot")
        spares = {str(folder) for folder in folders if not (folder / "submission").exists()}
        commands = (each.info["cmdline"] or [""] for each in psutil.process_iter(["cmdline"]))
        ours = (c for c in commands if c[0].endswith("bwrap") and str(self.folder) in " ".join(c))
        return [command for command in ours if spares.isdisjoint(command)]


@contextmanager
def many_machines(folder, **options):
    """A cluster with a `database` and a `broker` of its own."""
    with (
        PostgreSQL(folder / "postgresql", durable=True) as database,
        Redis(folder / "redis") as broker,
        Cluster(folder, database_url=database.url, broker_url=broker.url, **options) as cluster,
    ):
        cluster.database, cluster.broker = database, broker
        yield cluster


def count(platform, table, *conditions):
    with platform.reading() as session:
        return session.scalar(select(func.count(table.id)).where(*conditions))


def time_of(event):
    return datetime.fromisoformat(event["timestamp"])


def now():
    return datetime.now(UTC)
