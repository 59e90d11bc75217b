"""A sandbox container's end, and its mount when the worker is in a container itself."""

import pickle
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import docker
import pytest

from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.docker import launcher as container
from ingestion_program.sandboxes.docker.engine_paths import through_mounts
from tests.support.commands import eventually
from tests.support.sandboxes import launcher_for, request_to_run

LAUNCH_AND_WAIT = """
import pickle, sys, time
launcher, launch_request = pickle.load(sys.stdin.buffer)
sandbox = launcher.launch(launch_request)
while not sandbox.receive(1):
    pass
print("running", flush=True)
time.sleep(300)
"""


@pytest.fixture
def launcher():
    launcher = launcher_for("docker")
    yield launcher
    container.remove_orphans(launcher.owner)


def containers_of(launcher):
    with closing(docker.from_env()) as client:
        label = f"{container.OWNER_LABEL}={launcher.owner}"
        return client.api.containers(all=True, filters={"label": label})


@pytest.mark.slow
def test_the_container_of_a_killed_process_is_removed(launcher, tmp_path):
    launch_request = request_to_run("import sys; print('ready'); sys.stdin.read()", tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LAUNCH_AND_WAIT], **pipes) as process:
        try:
            process.stdin.write(pickle.dumps((launcher, launch_request)))
            process.stdin.flush()
            assert process.stdout.readline() == b"running\n"
            assert len(containers_of(launcher)) == 1
        finally:
            process.kill()
    eventually(lambda: not containers_of(launcher))


@pytest.mark.parametrize(
    ("source", "exceeded"), [("b'x' * 200_000_000", True), ("import os; os._exit(137)", False)]
)
@pytest.mark.slow
def test_why_a_server_died_is_known_after_its_container_is_gone(
    launcher, tmp_path, source, exceeded
):
    with closing(launcher.launch(request_to_run(source, tmp_path))) as sandbox:
        eventually(lambda: sandbox.receive(1) == b"")
        eventually(lambda: not containers_of(launcher))
        assert sandbox.exceeded_memory() is exceeded


@pytest.mark.slow
def test_a_container_that_was_never_started_goes_at_a_later_launch(launcher, tmp_path, monkeypatch):
    launch_request = request_to_run("", tmp_path)
    with closing(docker.from_env()) as client:
        left = client.containers.create(**launcher.options(launch_request))
    launcher.launch(launch_request).close()
    assert [found["Id"] for found in containers_of(launcher)] == [left.id]
    # Only ours: another test's container may be about to start.
    monkeypatch.setattr(container, "OWNER_LABEL", f"{container.OWNER_LABEL}={launcher.owner}")
    monkeypatch.setattr(container, "_NEVER_STARTED_SECONDS", -1)
    launcher.launch(launch_request).close()
    monkeypatch.undo()
    assert containers_of(launcher) == []


MOUNTS = {"/data": "/volumes/a/_data", "/data/fast": "/mnt/ssd", "/data/memory": ""}


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("/data/workers/0", "/volumes/a/_data/workers/0"),
        ("/data/fast/slot", "/mnt/ssd/slot"),
        ("/data/faster", "/volumes/a/_data/faster"),
    ],
)
def test_a_folder_is_found_through_its_nearest_mount(inside, outside):
    assert through_mounts(Path(inside), MOUNTS) == Path(outside)


@pytest.mark.parametrize("inside", ["/tmp/slot", "/database/slot", "/data/memory/slot"])
def test_a_folder_that_the_engine_cannot_see_is_refused(inside):
    with pytest.raises(SandboxError, match=f"{inside}.*in a volume"):
        through_mounts(Path(inside), MOUNTS)
