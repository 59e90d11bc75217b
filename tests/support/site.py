"""A real site in a temporary folder, and a slot that reports outcomes without running anything."""

import io
import itertools
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from competition import queue
from competition.access.roles import OPERATOR, visible_phase
from competition.infrastructure.settings import Settings
from competition.organizing.applying import save_competition
from competition.organizing.carrying import carry
from competition.organizing.closing import close_phase
from competition.organizing.judging import enter_baseline
from competition.queue.checks import claim_check
from competition.queue.heartbeats import SlotReport, WorkerCondition, record_heartbeat
from competition.results.leaderboard import leaderboard
from competition.results.reports import report_submission
from competition.specs.competition import QUOTAS, UNLIMITED, CompetitionSpec
from competition.specs.manifest import store_task
from competition.submissions.admission import Upload, admit
from competition.tables import ModelRun, RunState, TaskRun, User
from competition.tasks.changes import propose_path, record_check_result
from competition.teams.membership import create_team
from competition.upgrade.opening import open_platform
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.verdicts import Outcome, Verdict
from starting_kit.catalog import SAMPLE
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import open_tasks
from tests.support.tasks import write_task
from tests.support.torch_tasks import write_torch_task

OPENS = datetime(2020, 7, 15, tzinfo=UTC)
NOON = OPENS + timedelta(hours=12)
CLOSES = OPENS + timedelta(days=1)
MEASURE = b"def complexity(model, dataset):\n    return 1.0\n"
TORCH_MEASURE = b"import torch\n" + MEASURE
OBSTACLE = 'PyTorch cannot match dtype = "float64"'
RUNTIME = {"tensorflow": "2.21.0"}
MODELS_PER_TASK = 8
ON_CPU = {"sandbox": "docker", "threads": 1, "onednn": True, "torch": "2.11.0+cpu", **RUNTIME}
ON_H100 = ON_CPU | {"gpu": "NVIDIA H100"}


def profiles_of(frameworks=tuple(Framework), runtime=RUNTIME):
    """The runtime profiles of a slot that records this `runtime` with its results."""
    return tuple(RuntimeProfile.from_record(each, runtime) for each in frameworks)


def slots_of(count=1, frameworks=tuple(Framework), runtime=RUNTIME):
    gpu = runtime.get("gpu")
    labels = [gpu and f"GPU {number}, {gpu}" for number in range(count)]
    return [SlotReport(profiles_of(frameworks, runtime), label, ()) for label in labels]


def write_tensorflow_only_task(root, name):
    """Writes a task whose model_2 has the `OBSTACLE`."""
    config = write_task(root, name, seed=9) / "input_data" / name / "model_2/config.json"
    config.write_text(with_obstacle(config.read_text()))


def with_obstacle(config_text):
    config = json.loads(config_text)
    config["model_config"][0]["dtype"] = "float64"
    return json.dumps(config)


@pytest.fixture(scope="session")
def task_files(tmp_path_factory):
    """The tasks public, task_a and task_b, float64 for TensorFlow only, and coded for PyTorch."""
    root = tmp_path_factory.mktemp("tasks")
    for seed, name in enumerate(("public", "task_a", "task_b")):
        write_task(root, name, seed=seed)
    write_tensorflow_only_task(root, "float64")
    write_torch_task(root, "coded", seed=10)
    with open_tasks(root) as tasks:
        yield {task.name: task for task in tasks}


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "site data")


@pytest.fixture(scope="session")
def fresh_data_dir(tmp_path_factory):
    """A migrated, empty data directory. Copying it is several times quicker than migrating."""
    with open_platform(Settings(data_dir=tmp_path_factory.mktemp("fresh"))) as platform:
        return platform.settings.data_dir


def only_on(database):
    """Marks a test in tests/competition that is particular to sqlite or to postgresql."""
    return pytest.mark.parametrize("settings", [variant(database)], indirect=True)


def variant(name):
    """A test's parameter, which is slow if it needs a server."""
    return pytest.param(name, marks=[pytest.mark.slow] if name in ("postgresql", "s3") else [])


@pytest.fixture
def platform(settings, fresh_data_dir):
    shutil.copytree(fresh_data_dir, settings.data_dir)
    with open_platform(settings) as platform:
        yield platform


@pytest.fixture
def site(platform, task_files):
    return Site(platform, task_files)


class Site:
    """Drives the competition `pgdl` and its phase `phase-1` through the product's functions."""

    def __init__(self, platform, task_files):
        self.platform = platform
        self.task_files = task_files
        self._uploads = itertools.count()

    def organize(
        self,
        tasks=("task_a",),
        public=(),
        empty=False,
        pages=None,
        final=None,
        settings=None,
        rescore=False,
        **phase_settings,
    ):
        """`final` gives the settings of a `phase-2`, and `settings` those of the competition.

        Quotas are unlimited unless they are given, and edits since the last call are overwritten.
        """

        def content(names):
            return {name: None if empty else self.manifest(name) for name in names}

        phase = {"slug": "phase-1", "title": "Development", "opens": OPENS, "tasks": content(tasks)}
        phase |= dict.fromkeys(QUOTAS, UNLIMITED)
        second = final and phase | {
            "slug": "phase-2",
            "title": "Final",
            "tasks": content(["task_b"]),
        }
        spec = CompetitionSpec(
            slug="pgdl",
            title="Predicting Generalization",
            pages=pages or {},
            public_tasks=content(public),
            phases=[phase | phase_settings, *([second | final] if final else [])],
            **settings or {},
        )
        save_competition(self.platform, spec, rescore=rescore, overwrite=True)

    def manifest(self, name):
        return store_task(self.platform.store, self.task_files[name], scored=True)

    def user(self, handle, is_admin=False):
        """An account with no usable password, which spares the slow hash."""
        user = User(email=f"{handle}@example.org", name=handle, password="", is_admin=is_admin)
        user.is_confirmed = True
        with self.platform.writing() as session:
            session.add(user)
        return user

    def member(self, letter, name=None):
        user = self.user(letter.lower())
        create_team(self.platform, user, "pgdl", name or f"Team {letter}")
        return user

    def upload(
        self,
        user,
        now=NOON,
        content=None,
        filename="complexity.py",
        phase="phase-1",
        framework=None,
    ):
        """Unless `content` is given, each upload's files differ."""
        content = content or MEASURE + b"# %d\n" % next(self._uploads)
        upload = Upload(io.BytesIO(content), filename, framework=framework)
        return admit(self.platform, user, "pgdl", phase, upload, now).submission_id

    def baseline(self, name="Sample"):
        return enter_baseline(
            self.platform, OPERATOR, "pgdl", "phase-1", name, read_submission(SAMPLE)
        )

    def report(self, viewer, submission_id):
        with self.platform.reading() as session:
            return report_submission(session, viewer, submission_id)

    def leaderboard(self, viewer=None, phase="phase-1", revision=None):
        with self.platform.reading() as session:
            found = visible_phase(session, OPERATOR, "pgdl", phase)
            return leaderboard(session, viewer, found, revision)

    def carry(self, now=CLOSES):
        """Closes phase-1, which still takes uploads that are dated earlier, and carries."""
        self.act(close_phase, "phase-1", now)
        return self.act(carry, "phase-1", now)

    def read(self, function, *arguments):
        """Call a function that takes a session first."""
        with self.platform.reading() as session:
            return function(session, *arguments)

    def act(self, function, *arguments):
        """Call an organizer's function on the competition."""
        return function(self.platform, OPERATOR, "pgdl", *arguments)

    def propose(self, phase="phase-1", **tasks):
        """Has a change checked, which gives each of `tasks` the files that it names."""
        change_id = self.act(propose_path, phase, "/srv/tasks")
        manifests = {name: self.manifest(files) for name, files in tasks.items()}
        record_check_result(self.platform, claim_check(self.platform), manifests, [])
        return change_id

    def start_worker(self, *frameworks, name="worker-1", slots=1, runtime=RUNTIME):
        reports = slots_of(slots, frameworks or tuple(Framework), runtime)
        record_heartbeat(self.platform, name, "bubblewrap", reports, WorkerCondition())

    def claim(self, frameworks=tuple(Framework), runtime=RUNTIME):
        profiles = profiles_of(frameworks, runtime)
        task_run_id = queue.next_task_run(self.platform, profiles)
        return task_run_id and queue.claim_model(self.platform, task_run_id, "worker-1", profiles)

    def renew(self, claim):
        return queue.renew_many(self.platform, [claim]) == [claim]

    def answer(self, claim, verdict=Verdict.OK, value=1.0, runtime=RUNTIME, **details):
        outcome = Outcome(verdict, value if verdict is Verdict.OK else None, **details)
        return queue.store_outcome(self.platform, claim, outcome, runtime)

    def work(self, measure=lambda gap, number: gap, runtime=RUNTIME, **details):
        """Empty the queue. `measure` is given each model's true gap and its number."""
        while claim := self.claim(runtime=runtime):
            task, model = self.names(claim)
            number = model.removeprefix("model_")
            metrics = json.loads(self.task_files[task].reference.read_text())[number]["metrics"]
            gap = metrics["train_acc"] - metrics["test_acc"]
            self.answer(claim, value=measure(gap, int(number)), runtime=runtime, **details)

    def names(self, claim):
        with self.platform.reading() as session:
            task = session.get(TaskRun, claim.task_run_id).task_version.task
            return task.name, session.get(ModelRun, claim.model_run_id).model

    def expire_leases(self):
        with self.platform.writing() as session:
            leased = update(ModelRun).filter_by(state=RunState.LEASED)
            session.execute(leased.values(lease_expires_at=OPENS))
