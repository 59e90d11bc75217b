"""A real Celery worker on the embedded broker, with real sandboxes."""

import secrets
import signal
import sys
import time
from contextlib import closing

import docker
import pytest
from sqlalchemy import select
from sqlalchemy.orm import undefer

from competition.access.roles import OPERATOR
from competition.organizing.judging import enter_baseline
from competition.tables import Evaluation, ModelRun, RunState, TaskRun
from ingestion_program.contract.reading import read_submission
from ingestion_program.sandboxes.base import ISOLATING
from ingestion_program.sandboxes.docker.launcher import OWNER_LABEL
from scoring_program.scores import score_submission
from tasks_data.reference import read_reference
from tests.support.commands import are_gone, eventually, pgdl, running
from tests.support.sandboxes import IMAGE, IMAGES, NO_IMAGES, launcher_for

pytestmark = [pytest.mark.slow, pytest.mark.long]

POLLS_ONCE = """
import runpy, worker.service
worker.service.POLL_SECONDS = 3600
runpy.run_module("pgdl", run_name="__main__")
"""


def measure(*lines):
    """`number` is the model's."""
    body = "".join(f"    {line}\n" for line in ("number = int(model.weights[1][0])", *lines))
    return f"import os, time\ndef complexity(model, dataset):\n{body}".encode()


def worker(site, kind="bubblewrap", slots=1, **variables):
    launcher_for(kind)
    variables = {"PGDL_SANDBOX": kind, "PGDL_FRAMEWORKS": "tensorflow"} | IMAGES | variables
    data_dir = site.platform.settings.data_dir
    return running("worker", "--slots", slots, PGDL_DATA_DIR=data_dir, **variables)


def ended(site, user, submission):
    return eventually(lambda: (report := site.report(user, submission)).verdict and report)


def runs(site, submission, **conditions):
    query = select(ModelRun).options(undefer("*")).filter_by(**conditions)
    query = query.join(TaskRun).join(Evaluation)
    with site.platform.reading() as session:
        return session.scalars(query.where(Evaluation.submission_id == submission)).all()


def score_of_numbers(site, names):
    tasks = {name: site.task_files[name] for name in names}
    return score_submission(
        {name: read_reference(task.reference) for name, task in tasks.items()},
        {name: {m: int(m[6:]) for m in task.models} for name, task in tasks.items()},
    ).average


def test_failures_get_their_verdicts_and_the_worker_goes_on_to_an_exact_score(site):
    site.organize(tasks=("task_a", "task_b"), public=("public",), time_limit_seconds=3)
    user = site.member("A")
    failures = {
        "exception": site.upload(user, content=measure("print('so far'); 1 / 0")),
        "bad_value": site.upload(user, content=measure("return 'large'")),
        "time_limit": site.upload(user, content=measure("time.sleep(600)")),
    }
    good = site.upload(user, content=measure("print('model', number)", "return number"))
    with worker(site, slots=2):
        report = ended(site, user, good)
    assert report.score == round(score_of_numbers(site, ("task_a", "task_b")), 2)
    assert report.trial.log == "model 0\n"
    for verdict, submission in failures.items():
        assert site.report(user, submission).verdict == verdict
    trial = site.report(user, failures["exception"]).trial
    assert (trial.log, "ZeroDivisionError" in trial.error) == ("so far\n", True)
    recorded = runs(site, good)[-1].runtime
    assert (recorded["sandbox"], recorded["threads"]) == ("bubblewrap", 1)
    assert recorded["tensorflow"].startswith("2.")


def test_a_team_gets_its_turn_when_a_slice_ends_and_sigterm_hands_the_model_back(site):
    site.organize()
    first, second = site.member("A"), site.member("B")
    slow = site.upload(first, content=measure("time.sleep(1)", "return number"))
    with worker(site, PGDL_SLICE_SECONDS=0.1) as command:
        eventually(lambda: runs(site, slow, state=RunState.DONE))
        endless = site.upload(second, content=measure("time.sleep(600)"))
        eventually(lambda: runs(site, endless, state=RunState.LEASED))
        assert runs(site, slow, state=RunState.PENDING)
        sandbox = eventually(command.descendants)
    assert command.process.returncode == 0
    assert are_gone(sandbox)
    assert {(run.state, run.faults) for run in runs(site, endless)} == {(RunState.PENDING, 0)}


def test_a_baseline_gives_way_after_one_model_and_a_hangup_hands_the_model_back(site, tmp_path):
    site.organize()
    (tmp_path / "complexity.py").write_bytes(measure("time.sleep(1)", "return number"))
    slow = read_submission(tmp_path / "complexity.py")
    baseline = enter_baseline(site.platform, OPERATOR, "pgdl", "phase-1", "Slow", slow)
    with worker(site, PGDL_SLICE_SECONDS=600) as command:
        eventually(lambda: runs(site, baseline, state=RunState.DONE))
        upload = site.upload(site.member("A"), content=measure("time.sleep(600)"))
        eventually(lambda: runs(site, upload, state=RunState.LEASED))
        assert runs(site, baseline, state=RunState.PENDING)
        command.process.send_signal(signal.SIGHUP)
        assert command.process.wait(60) == 0
    assert {(run.state, run.faults) for run in runs(site, upload)} == {(RunState.PENDING, 0)}


def test_a_message_wakes_a_worker_that_does_not_poll_and_that_slot_wakes_the_next(site):
    site.organize()
    user, workspace = site.member("A"), site.platform.settings.data_dir / "workers/0/slots"
    with worker(site, slots=2, program=(sys.executable, "-c", POLLS_ONCE)) as command:
        command.wait_for("worker ready")
        eventually(lambda: len(list(workspace.iterdir())) == 2)  # Its poll started two spares.
        time.sleep(1)  # Each slot then looks for work once more.
        endless = site.upload(user, content=measure("time.sleep(600)"))
        eventually(lambda: len(runs(site, endless, state=RunState.LEASED)) == 2, 30)
    assert command.process.returncode == 0
    assert {(run.state, run.faults) for run in runs(site, endless)} == {(RunState.PENDING, 0)}


@pytest.mark.parametrize("kind", ISOLATING)
def test_an_idle_worker_runs_a_trial_in_its_spare_and_leaves_none_when_it_stops(site, kind):
    site.organize(public=("public",))
    user, workspace = site.member("A"), site.platform.settings.data_dir / "workers/0/slots"
    entry = measure("print(open('/proc/self/mountinfo').read())", "1 / 0")
    with worker(site, kind) as command:
        command.wait_for("worker ready")
        (spare,) = eventually(lambda: list(workspace.iterdir()))
        assert spare.name in ended(site, user, site.upload(user, content=entry)).trial.log
        eventually(lambda: set(workspace.iterdir()) - {spare})
        started = command.descendants()
    assert (command.process.returncode, list(workspace.iterdir())) == (0, [])
    assert are_gone(started)
    if kind == "docker":
        label = f"{OWNER_LABEL}={workspace.with_name('name').read_text().strip()}"
        with closing(docker.from_env()) as client:
            assert client.api.containers(all=True, filters={"label": label}) == []


@pytest.fixture
def engine():
    launcher_for("docker")
    with closing(docker.from_env()) as client:
        yield client


def test_a_worker_removes_only_its_own_orphans_and_leaves_when_its_sandbox_breaks(site, engine):
    site.organize()
    user, name = site.member("A"), f"test-{secrets.token_hex(4)}"
    home = site.platform.settings.data_dir / "workers" / "0"
    home.mkdir(parents=True)
    (home / "name").write_text(name)
    own, other = (
        engine.containers.create(IMAGE, "true", labels={OWNER_LABEL: owner})
        for owner in (name, f"another-{name}")
    )
    engine.images.get(IMAGE).tag(name)
    try:
        with worker(site, "docker", PGDL_SANDBOX_IMAGE=name) as command:
            command.wait_for("worker ready")
            left = engine.api.containers(all=True, filters={"id": [own.id, other.id]})
            assert [container["Id"] for container in left] == [other.id]
            engine.images.remove(name, force=True)
            submission = site.upload(user)
            assert command.process.wait(120) == 2
            assert "failed its self-test" in command.output
    finally:
        other.remove()
    assert {(run.state, run.faults) for run in runs(site, submission)} == {(RunState.PENDING, 0)}


def test_a_worker_with_no_sandbox_refuses_to_start(tmp_path):
    result = pgdl("worker", PGDL_DATA_DIR=tmp_path, PATH=tmp_path, **NO_IMAGES)
    assert result.returncode == 2
    assert "apt install bubblewrap" in result.stderr
