"""`pgdl pack`, `submit` and `check` on a submission with packages of its own."""

import json
import os
import sys
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from competition.accounts.tokens import issue_token
from competition.queue.heartbeats import record_heartbeat
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.cli import main
from tests.support.commands import pgdl
from tests.support.environments import require_torch
from tests.support.served import served
from tests.support.site import MEASURE, fresh_data_dir, platform, settings, site, task_files
from tests.support.wheels import use_only, write_wheel

__all__ = ["fresh_data_dir", "platform", "served", "settings", "site", "task_files"]

REPORT_MODULES = """
import atexit, sys
atexit.register(lambda: print("Loaded:", {"numpy", "tensorflow", "torch"} & set(sys.modules)))
from pgdl.cli import main
main()
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write_wheel(tmp_path / "wheels", "lab", "1.5")
    use_only(tmp_path / "wheels", monkeypatch)
    files = {"complexity.py": b"import lab\n" + MEASURE, "requirements.txt": b"lab\n", ".env": b""}
    SubmissionFiles(files).write_to(tmp_path / "mine")
    return tmp_path / "mine"


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.mark.slow
def test_submit_sends_what_pack_writes_for_the_site(site, served, mine, monkeypatch):
    site.organize(empty=True)
    monkeypatch.setenv("PGDL_URL", served)
    monkeypatch.setenv("PGDL_TOKEN", issue_token(site.platform, site.member("A").email, "tests"))
    write_wheel(mine.parent / "wheels", "lab", "2.0", tag="cp39-abi3-linux_riscv64")
    on = {"python": "3.12.0", "platform": "manylinux_2_36_riscv64", "libraries": {}, "modules": []}
    environments = [Environment(framework="tensorflow", **on)]
    record_heartbeat(site.platform, "one", "docker", [], environments=environments)

    assert "Bundled lab 2.0." in run("pack", mine).stderr
    assert "Sent to phase-1" in run("submit", mine.with_suffix(".zip")).stderr
    again = pgdl("-c", REPORT_MODULES, "submit", mine, program=[sys.executable])
    assert "cost nothing" in again.stderr
    assert "Loaded: set()" in again.stdout


def test_pack_replaces_only_its_own_zip(mine):
    (mine / "requirements.txt").unlink()
    archive = mine.with_suffix(".zip")
    for _ in range(2):
        run("pack", mine)
    with ZipFile(archive) as packed:
        assert packed.namelist() == ["complexity.py"]
    archive.write_bytes(b"precious")
    assert "did not write it" in run("pack", mine, code=2).stderr
    assert archive.read_bytes() == b"precious"
    assert "part of the submission" in run("pack", mine, "--out", mine / "a.zip", code=2).stderr


def test_a_name_that_is_not_utf_8_is_refused_by_name(site, served, mine, monkeypatch):
    site.organize(empty=True)
    monkeypatch.setenv("PGDL_URL", served)
    monkeypatch.setenv("PGDL_TOKEN", issue_token(site.platform, site.member("A").email, "tests"))
    (mine / "requirements.txt").unlink()
    name = os.fsdecode("café".encode("latin-1"))
    for arguments in (("submit", mine, "--name", name), ("join", f"/invitations/{name}")):
        assert r"not UTF-8 text: 'caf\udce9'" in run(*arguments, code=2).stderr
    (mine / name).touch()
    for command in ("pack", "submit"):
        assert r"not UTF-8: caf\udce9" in run(command, mine, code=2).stderr


def test_check_fails_on_an_import_that_only_this_machine_has(mine):
    (mine / "complexity.py").write_bytes(b"import flask, joblib, numpy\n" + MEASURE)
    result = run("check", mine, "--json", "--jobs", 1, code=1)
    assert json.loads(result.stdout.splitlines()[0])["missing_imports"] == ["flask"]


@pytest.mark.slow
def test_check_runs_with_what_is_listed_and_without_what_the_site_lacks(mine):
    require_torch()
    (mine / "complexity.py").write_text(
        "import lab, torch\n"
        "def complexity(model, dataset):\n"
        "    try:\n"
        "        import flask\n"
        "    except ImportError:\n"
        "        return lab.VALUE\n"
        "    return 0\n"
    )
    report = json.loads(run("check", mine, "--only", "grey", "--json", "--jobs", 1).stdout)
    assert report["stand_ins"]["grey"]["value"] == 1.5
