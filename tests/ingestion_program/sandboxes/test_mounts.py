"""What a sandbox has mounted. File permissions would hide a wrong mount from most probes."""

import json
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from ingestion_program.sandboxes import bubblewrap
from tests.support.commands import eventually, pgdl
from tests.support.sandboxes import launcher_for, request_to_run

READ_WRITE_MOUNTS = """
import json, os, tempfile
def is_writable(folder):
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
folders = filter(os.path.isdir, {line.split()[4] for line in open("/proc/self/mountinfo")})
mounts = [each for each in folders if not os.statvfs(each).f_flag & os.ST_RDONLY]
print(json.dumps({each: is_writable(each) for each in mounts}))
"""
SCRATCH = {"/tmp", "/dev/shm"}
KERNELS = {"/proc", "/dev/pts"}
ENGINES = {"docker": {"/dev", "/sys/fs/cgroup"}}


def listing(launcher, folder):
    result = pgdl(program=launcher.command(["/bin/sh", "-c", f"ls {folder}"], 1))
    assert result.returncode == 0, result.stderr
    return set(result.stdout.split())


@pytest.mark.parametrize("kind", ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)])
def test_only_scratch_is_mounted_for_writing(kind, tmp_path):
    launch_request = request_to_run(READ_WRITE_MOUNTS, tmp_path)
    with closing(launcher_for(kind).launch(launch_request)) as sandbox:
        may_write = json.loads(eventually(lambda: sandbox.receive(1)))
    assert set(may_write) - KERNELS - ENGINES.get(kind, set()) == SCRATCH
    assert set(filter(may_write.get, may_write)) == SCRATCH


def test_bubblewrap_leaves_out_the_folders_where_a_host_keeps_datasets():
    launcher = launcher_for("bubblewrap")
    assert "share" not in listing(launcher, "/usr")
    assert listing(launcher, "/etc") == {"ld.so.cache"}


def test_bubblewrap_covers_the_recipes_of_an_installed_package(monkeypatch):
    assert listing(launcher_for("bubblewrap"), "/packages/*/hypothesis")
    monkeypatch.setattr(bubblewrap, "RECIPES", Path(sysconfig.get_path("purelib"), "hypothesis"))
    assert listing(launcher_for("bubblewrap"), "/packages/*/hypothesis") == set()
