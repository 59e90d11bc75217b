import dataclasses
import gc
import os
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import docker
import pytest

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.docker.launcher import OWNER_LABEL
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.sandboxes.settings import SandboxSettings
from tests.support.sandboxes import launcher_for, request_to_run


@pytest.mark.slow
def test_the_engine_holds_a_container_to_every_limit_and_keeps_none(tmp_path):
    launcher = dataclasses.replace(launcher_for("docker"), runtime="runc", cpus=0.5)
    limits = Limits(memory_mb=700, scratch_mb=10, processes=33)
    launch_request = request_to_run("input()", tmp_path, limits)
    ours = {"all": True, "filters": {"label": f"{OWNER_LABEL}={launcher.owner}"}}
    with closing(docker.from_env()) as client:
        with closing(launcher.launch(launch_request)):
            (container,) = client.containers.list(**ours)
        assert client.containers.list(**ours) == []
    expected = {
        "NetworkMode": "none",
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "ReadonlyRootfs": True,
        "Memory": 700 * MB,
        "MemorySwap": 700 * MB,
        "NanoCpus": 500_000_000,
        "PidsLimit": 33 + 2 * os.cpu_count(),
        "ShmSize": 5 * MB,
        "LogConfig": {"Type": "none", "Config": {}},
        "Runtime": "runc",
    }
    assert {key: container.attrs["HostConfig"][key] for key in expected} == expected
    assert [(m["Destination"], m["RW"]) for m in container.attrs["Mounts"]] == [("/sandbox", False)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "remedy"),
    [({"image": "pgdl-absent"}, "docker build"), ({"runtime": "absent"}, "no runtime absent")],
)
def test_what_docker_lacks_is_named(change, remedy):
    with pytest.raises(SandboxError, match=remedy):
        dataclasses.replace(launcher_for("docker"), **change).require_usable()


def test_an_absent_engine_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with pytest.raises(SandboxError, match="No Docker engine answers"):
        Launchers(SandboxSettings(sandbox="docker"), "test").choose()
    gc.collect()  # Any warning about the attempt comes now, not in a later test.


def test_bubblewrap_covers_a_secret_folder_that_lies_among_the_libraries():
    launcher_for("bubblewrap")
    secret = Path(sysconfig.get_path("purelib"), "hypothesis")

    def listing(launcher):
        command = launcher.command(["/bin/sh", "-c", "ls /packages/*/hypothesis"], 1)
        return subprocess.run(command, capture_output=True, check=True).stdout

    assert b"__init__.py" in listing(BubblewrapLauncher())
    assert listing(BubblewrapLauncher(hidden=[secret])) == b""
