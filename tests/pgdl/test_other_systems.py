"""The commands without what Windows and macOS lack. No test has run on those systems themselves."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from starting_kit.catalog import SAMPLE
from tests.support.commands import PGDL, pgdl
from tests.support.kit_commands import take_part, work_alone
from tests.support.other_system import python_on
from tests.support.served import served
from tests.support.site import MEASURE, fresh_data_dir, platform, settings, site, task_files
from tests.support.tasks import write_task

__all__ = ["fresh_data_dir", "platform", "served", "settings", "site", "task_files"]

ON_MACOS = [*python_on("darwin"), "-m", "pgdl"]


@pytest.fixture
def on_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None, code=0):
        program = [*python_on("win32"), "-m", "pgdl"]
        result = pgdl(*arguments, program=program, stdin=stdin, XDG_CONFIG_HOME=tmp_path)
        assert result.returncode == code, result.stderr
        return result.stderr if code == 2 else result.stdout

    return run


@pytest.mark.slow
def test_the_kits_commands_need_nothing_that_windows_lacks(on_windows, site, served):
    take_part(on_windows, site, served)
    work_alone(on_windows)


def test_on_windows_the_local_loop_names_wsl(on_windows):
    assert on_windows("run", "weight_norm", code=2).endswith("Use it under WSL2.\n")
    assert "--time-limit" in on_windows("run", "--help")


def test_on_windows_a_script_is_packed_as_a_program(on_windows):
    Path("mine/.tools").mkdir(parents=True)
    Path("mine/complexity.py").write_bytes(MEASURE)
    Path("mine/.tools/start").write_text("#!/bin/sh\n")
    on_windows("pack", "mine", "--include", r".tools\start")
    with ZipFile("mine.zip") as packed:
        modes = {each.filename: each.external_attr >> 16 & 0o777 for each in packed.infolist()}
    assert modes == {".tools/start": 0o755, "complexity.py": 0o644}


def test_on_windows_a_zip_cannot_name_a_drive(on_windows):
    with ZipFile("results.zip", "w") as archive:
        archive.writestr("./C:/outside", "")
    assert "has a colon" in on_windows("verify", "results.zip", code=2)


@pytest.mark.slow
def test_on_windows_slow_parsing_is_ended_too():
    script = """
import time
from ingestion_program.contract.parser_process import parse_within_limits
parse_within_limits(time.sleep, 30, size=0)
"""
    assert "cannot parse the submission's" in pgdl("-c", script, program=python_on("win32")).stderr


@pytest.mark.slow
def test_on_macos_a_run_forks_nothing_and_gives_the_same_values(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    shutil.copy(SAMPLE / "complexity.py", folder / "sample.py")
    (folder / "complexity.py").write_text(
        "import numpy, sample\n"
        "def complexity(model, dataset):\n"
        "    return float(sample.complexity(model, dataset)) + numpy.random.default_rng().random()"
    )
    arguments = ("run", folder, write_task(tmp_path / "task"), "--limit", 1, "--json")
    results = [pgdl(*arguments, program=program) for program in (PGDL, ON_MACOS)]
    assert [result.returncode for result in results] == [0, 0], results
    forked, spawned = (json.loads(result.stdout)["tasks"]["task_a"] for result in results)
    assert spawned["values"] == forked["values"] != {}


def test_on_macos_docker_is_given_a_folder_without_a_look_into_proc():
    script = """
import sys
from ingestion_program.sandboxes.docker.engine_paths import Path, on_engine_host
sys.addaudithook(lambda event, given: event == "open" and "/proc/" in str(given) and sys.exit(1))
print(on_engine_host(None, Path("/slot")))
"""
    assert pgdl("-c", script, program=python_on("darwin")).stdout == "/slot\n"


def test_on_macos_memory_is_measured_too():
    script = """
import os
from ingestion_program.contract.memory import resident_bytes, total_bytes
held = b"x" * 10**8
print(resident_bytes(os.getpid()) // 10**8, total_bytes([os.getpid(), 2**22 + 1]) // 10**8)
"""
    assert pgdl("-c", script, program=python_on("darwin")).stdout == "1 1\n"
