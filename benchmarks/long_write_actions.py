"""The part of `long_writes.py` that runs in either checkout, on the site that PGDL_* names.

So it uses the API, plain SQL and the few names that both checkouts have. Requests go through the
whole application, in this process. A write lock lasts from a writer's first statement until its
connection is given back.
"""

import gc
import io
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import event, text

from benchmarks import crowd
from competition import queue
from competition.organizing.applying import save_competition
from web.app import create_app

COMPETITION = f"/api/v1/competitions/{crowd.SLUG}"
PHASE = f"{COMPETITION}/phases/phase-1"
RUNTIME = {"sandbox": "docker", "threads": 1, "onednn": True, "tensorflow": "2.21.0"}
EMAIL = "organizer@example.org"

# Arbitrary values, which do not give the stored scores. Every tenth submission failed at once.
_ADD_VALUES = """
    INSERT INTO model_runs
        (task_run_id, model, position, state, faults, verdict, value, seconds, runtime)
    SELECT task_runs.id, model, position,
        CASE WHEN verdict = 'ok' OR position = 0 THEN 'done' ELSE 'dropped' END, 0,
        CASE WHEN verdict = 'ok' OR position = 0 THEN verdict END,
        (task_runs.id * 7919 + position * position * 104729) % 1009, 9, '{runtime}'
    FROM task_runs JOIN evaluations ON evaluations.id = evaluation_id
    JOIN models ON models.version = task_version_id ORDER BY task_runs.id
"""
_FAIL_SOME = """
    UPDATE evaluations SET verdict = 'exception', score = NULL, standard_error = NULL
    WHERE id % 10 = 0
"""
_NAME_FILES_APART = "UPDATE submissions SET digest = substr(digest, 1, 56) || (10000000 + id)"


class Organizer:
    """Acts on the site, and keeps each action's figures."""

    def __init__(self) -> None:
        app = create_app(crowd.Settings())
        self.platform, self._client = app.extensions["platform"], app.test_client()
        self._token = self.platform.settings.data_dir / "token"
        self.figures: dict[str, tuple[float, float]] = {}
        self._locks: list[float] = []
        event.listen(self.platform.engine, "after_cursor_execute", self._note_statement)
        event.listen(self.platform.engine, "checkin", self._note_end)
        self.has_runtimes = any(str(rule).endswith("/runtime") for rule in app.url_map.iter_rules())

    def _note_statement(self, connection: Any, _cursor: object, statement: str, *_: object) -> None:
        if statement.startswith(("BEGIN IMMEDIATE", "SET LOCAL")):
            connection.info["locked_at"] = time.perf_counter()

    def _note_end(self, _connection: object, record: Any) -> None:
        if locked_at := record.info.pop("locked_at", None):
            self._locks.append(time.perf_counter() - locked_at)

    @contextmanager
    def timing(self, action: str) -> Iterator[None]:
        self._locks, started = [0], time.perf_counter()
        yield
        self.figures[action] = max(self._locks), time.perf_counter() - started

    def call(self, method: str, path: str, status: int | None = None, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._token.read_text().strip()}"}
        response = self._client.open(path, method=method, headers=headers, **options)
        is_expected = response.status_code == status if status else response.status_code < 300
        assert is_expected, f"{method} {path}: {response.status} {response.text}"
        return response.json if response.data else None

    def sql(self, statement: str, **parameters: object) -> Any:
        with self.platform.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None

    def task(self, name: str) -> tuple[int, dict[str, Any]]:
        """A task's id and its reference data."""
        ((key, manifest),) = self.sql(
            "SELECT task_id, CAST(manifest AS TEXT) FROM task_versions"
            " JOIN tasks ON tasks.id = task_id WHERE name = :name",
            name=name,
        )
        return key, json.loads(self.platform.store.read(json.loads(manifest)["reference"]))


def fill(organizer: Organizer, teams: str, submissions: str) -> None:
    @event.listens_for(organizer.platform.engine, "before_cursor_execute", retval=True)
    def allow_idling(_connection: Any, _cursor: Any, statement: str, values: Any, *_: Any) -> Any:
        """The crowd is scored inside one transaction, for longer than a writer may be idle."""
        return re.sub(r"(idle_in_transaction_session_timeout =).*", r"\1 0", statement), values

    crowd.fill(organizer.platform, int(teams), int(submissions), with_values=False)
    with organizer.platform.engine.begin() as connection:
        execute = connection.execute
        if connection.dialect.name == "postgresql":
            execute(text("SET LOCAL session_replication_role = replica"))  # Checks no foreign key.
        execute(text("CREATE TEMPORARY TABLE models (version INT, model TEXT, position INT)"))
        versions = execute(text("SELECT id, CAST(manifest AS TEXT) FROM task_versions")).all()
        models = [
            {"version": key, "model": model, "position": position}
            for key, manifest in versions
            for position, model in enumerate(json.loads(manifest)["models"])
        ]
        execute(text("INSERT INTO models VALUES (:version, :model, :position)"), models)
        add_values = _ADD_VALUES.format(runtime=json.dumps(RUNTIME).replace(":", r"\:"))
        for statement in (_FAIL_SOME, _NAME_FILES_APART, add_values):
            execute(text(statement))
    _admin("create-user", EMAIL, "--name", "Organizer", "--admin", "--password-stdin")
    (organizer.platform.settings.data_dir / "token").write_text(_admin("token", EMAIL))
    upgrade(organizer)


def _admin(*arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "pgdl", "admin", *arguments]
    return subprocess.check_output(command, input="never used here", text=True)


def upgrade(organizer: Organizer) -> None:
    """Opening the site has upgraded it. This does what PostgreSQL would soon do by itself."""
    if (engine := organizer.platform.engine).name == "postgresql":
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.execute(text("VACUUM ANALYZE"))


def tasks(organizer: Organizer) -> None:
    key, reference = organizer.task("vgg")
    next(iter(reference.values()))["metrics"]["test_acc"] = 0.5
    file = {"file": (io.BytesIO(json.dumps(reference).encode()), "model_configs.json")}
    with organizer.timing("Preview corrected reference data"):
        change = organizer.call("POST", f"{COMPETITION}/tasks/{key}/reference", data=file)
    with organizer.timing("Confirm it"):
        organizer.call("POST", f"{COMPETITION}/task-changes/{change['id']}/confirm")
    with organizer.timing("A sweep while it is rescored"):
        queue.sweep(organizer.platform)
    key, _ = organizer.task("nin")
    with organizer.timing("Preview a withdrawal meanwhile"):
        change = organizer.call("POST", f"{COMPETITION}/tasks/{key}/withdrawal")
    with organizer.timing("Confirm that"):
        organizer.call("POST", f"{COMPETITION}/task-changes/{change['id']}/confirm")


def runtime(organizer: Organizer) -> None:
    if not organizer.has_runtimes:
        return
    with organizer.timing("Preview another runtime"):
        organizer.call("POST", f"{PHASE}/runtime/preview", json={"device": "gpu"})
    with organizer.timing("Change the runtime"):
        organizer.call("PUT", f"{PHASE}/runtime", json={"device": "gpu"})
    organizer.sql(
        "UPDATE evaluations SET state = 'finished', verdict = 'cancelled' WHERE verdict IS NULL"
    )
    with organizer.timing("Run all outdated again"):
        organizer.call("POST", f"{PHASE}/outdated/rerun")
    move = {"path": f"{COMPETITION}/phases/phase-2/tasks", "json": {"task_id": 1}}
    with organizer.timing("Preview moving a task"):
        organizer.call("POST", status=409, **move)
    with organizer.timing("Move it"):
        organizer.call("POST", query_string={"rescore": "true"}, **move)


def file(organizer: Organizer) -> None:
    describe = getattr(crowd, "_competition_spec", None) or vars(crowd)["_plan"]
    opens = datetime.now(UTC) - timedelta(weeks=crowd.WEEKS)
    spec = describe(organizer.platform, opens, np.random.default_rng(1))
    options = {"overwrite": True} if organizer.has_runtimes else {}
    with organizer.timing("Apply a file with --rescore"):
        save_competition(organizer.platform, spec, rescore=True, **options)


def ending(organizer: Organizer) -> None:
    organizer.sql("UPDATE phases SET results = 'sealed', closes_at = opens_at WHERE position = 0")
    with organizer.timing("Publish"):
        organizer.call("POST", f"{PHASE}/publish")
    with organizer.timing("Preview the carry"):
        organizer.call("GET", f"{PHASE}/carry")
    with organizer.timing("Carry"):
        organizer.call("POST", f"{PHASE}/carry")
    ((busiest,),) = organizer.sql(
        "SELECT team_id FROM submissions GROUP BY team_id ORDER BY COUNT(*) DESC LIMIT 1"
    )
    team = f"{COMPETITION}/teams/{busiest}/disqualification"
    with organizer.timing("Disqualify the busiest team"):
        organizer.call("PUT", team, json={"reason": "It copied."})
    with organizer.timing("Reinstate it"):
        organizer.call("DELETE", team)


def main(step: str, *arguments: str) -> None:
    steps: dict[str, Any] = {f.__name__: f for f in (fill, upgrade, tasks, runtime, file, ending)}
    with redirect_stdout(sys.stderr):
        organizer = Organizer()
        gc.freeze()  # As the site's server does.
        with organizer.platform:
            steps[step](organizer, *arguments)
    print(json.dumps(organizer.figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
