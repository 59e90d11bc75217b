"""A spare is handed over only where a new sandbox would be the same."""

import secrets
import venv
from contextlib import ExitStack, closing
from dataclasses import replace

import docker
import psutil
import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.self_test import write_test_files
from ingestion_program.supervision.spares import Spares
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import are_gone
from tests.support.sandboxes import launcher_for

TENSORFLOW = Framework.TENSORFLOW


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "workspace").mkdir()
    return folder


@pytest.fixture
def start(workspace):
    """Returns a function that gives these launchers' spares, with the first of them started."""
    with ExitStack() as stack:

        def start(*launchers):
            spares = stack.enter_context(closing(Spares({e.framework: e for e in launchers})))
            spares.start_next(Runtime(), workspace)
            return spares

        yield start


def is_handed_over(spares, limits=None):
    spare = spares.take(TENSORFLOW, limits or Limits())
    if spare:
        spare.close()
    return spare is not None


def test_a_spare_is_handed_over_once_whatever_the_time_limit(start):
    spares = start(launcher_for("none"))
    assert is_handed_over(spares, Limits(time_seconds=1))
    assert not is_handed_over(spares)


def test_after_another_memory_limit_the_next_spare_has_that_one(start, workspace):
    spares = start(launcher_for("none"))
    assert not is_handed_over(spares, Limits(memory_mb=900))
    assert list(workspace.iterdir()) == []
    spares.start_next(Runtime(), workspace)
    assert is_handed_over(spares, Limits(memory_mb=900))


@pytest.mark.parametrize("kind", [PlainLauncher, BubblewrapLauncher])
def test_a_spare_from_before_an_installation_is_not_used(start, workspace, tmp_path, kind):
    launcher_for(kind.kind)
    venv.create(tmp_path / "env", symlinks=True)
    spares = start(kind(python=tmp_path / "env/bin/python"))
    (next(tmp_path.glob("env/lib/*/site-packages")) / "scipy-9.dist-info").mkdir()
    assert not is_handed_over(spares)
    spares.start_next(Runtime(), workspace)
    assert is_handed_over(spares)


@pytest.mark.slow
def test_a_spare_of_a_replaced_image_is_not_used(start):
    launcher, name = launcher_for("docker"), f"test-{secrets.token_hex(4)}"
    with closing(docker.from_env()) as engine, ExitStack() as undo:
        engine.images.get(launcher.image).tag(name)
        undo.callback(engine.images.remove, name, force=True)
        assert is_handed_over(start(replace(launcher, image=name)))
        spares = start(replace(launcher, image=name))
        engine.api.import_image_from_data(bytes(1024), repository=name)  # an empty tar
        assert not is_handed_over(spares)


def test_no_spare_imports_beside_another_or_beside_a_model(start, workspace):
    before = set(psutil.Process().children())
    spares = start(launcher_for("none"), PlainLauncher(framework=Framework.TORCH))
    spares.start_next(Runtime(), workspace)
    (importing,) = set(psutil.Process().children()) - before
    assert spares.take(Framework.TORCH, Limits()) is None
    assert are_gone([importing]) and list(workspace.iterdir()) == []


def test_one_that_cannot_start_is_not_tried_again_until_there_was_work(start, tmp_path):
    spares = start(PlainLauncher(python=tmp_path / "absent"))
    assert spares.are_all_started
    assert not is_handed_over(spares)
    assert not spares.are_all_started


@pytest.mark.slow
def test_a_spare_that_died_is_replaced_and_the_model_runs(start, tmp_path):
    launcher = launcher_for("none")
    spare = start(launcher).take(TENSORFLOW, Limits())
    spare.channel.sandbox.kill()
    entry = SubmissionFiles({"complexity.py": b"def complexity(model, dataset): return 7"})
    model = write_test_files(tmp_path)
    with Supervisor(launcher, entry, tmp_path, Limits(), Runtime(), spare=spare) as supervisor:
        assert supervisor.run(model).value == 7
