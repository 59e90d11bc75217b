"""`pgdl-kit` alone in an environment. `make test-install` installs it."""

import os
import subprocess
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.commands import pgdl
from tests.support.kit_commands import take_part, work_alone
from tests.support.served import served
from tests.support.site import fresh_data_dir, platform, settings, site, task_files
from tests.support.tasks import write_task

__all__ = ["fresh_data_dir", "platform", "served", "settings", "site", "task_files"]

KIT = Path(os.environ["TEST_INSTALLED"], "kit")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = ["env", "--ignore-environment", f"HOME={tmp_path}", "PYTHONPROFILEIMPORTTIME=1"]

    def run(*arguments, stdin=None, code=0):
        result = pgdl(*arguments, program=[*program, KIT / "bin/pgdl"], stdin=stdin)
        errors = [line for line in result.stderr.splitlines() if not line.startswith("import time")]
        assert result.returncode == code, "\n".join(errors)
        if arguments[0] in ("--version", "pack", "submit"):
            assert "numpy" not in result.stderr
        return errors if code == 2 else result.stdout

    return run


def test_it_takes_under_400_mb_and_has_no_site_or_framework():
    assert sum(path.lstat().st_blocks * 512 for path in KIT.rglob("*")) < 400e6
    names = {path.name for path in KIT.glob("lib/python*/site-packages/*")}
    assert names & {"pgdl", "competition", "web", "worker", "flask", "tensorflow", "torch"} == {
        "pgdl"
    }


def test_its_own_commands_run(run, site, served):
    run("--version")
    take_part(run, site, served)
    work_alone(run)


def test_any_other_says_in_one_line_what_to_install(run):
    for command, advice in {
        "run weight_norm": "pgdl-kit[torch]",
        "check weight_norm": "pgdl-kit[torch]",
        "compare weight_norm vpm": "pgdl-kit[torch]",
        "study double-descent": "pgdl-kit[tensorflow]",
        "task build digits_mlp --out tasks": "pgdl-kit[tensorflow]",
        "serve": "pgdl-platform",
        "admin migrate": "pgdl-platform",
    }.items():
        [line] = run(*command.split(), code=2)
        assert advice in line


def test_with_the_extras_libraries_it_runs_a_measure_and_writes_its_report(tmp_path):
    """They come from the platform's environment, less its own packages."""
    (libraries,) = KIT.parent.glob("lib/python*/site-packages")
    (ours,) = KIT.glob("lib/python*/site-packages")
    venv.create(environment := tmp_path / "environment", symlinks=True)
    left_out = ("competition", "web", "worker", "pgdl_platform", "flask", "sqlalchemy", "celery")
    for name, path in ({p.name: p for f in (libraries, ours) for p in f.iterdir()}).items():
        if name.partition("-")[0] not in left_out:
            (environment / ours.relative_to(KIT) / name).symlink_to(path)
    program = [environment / "bin/python", "-I", "-m", "pgdl"]
    tasks, out = write_task(tmp_path / "tasks"), tmp_path / "out"
    result = pgdl("run", "weight_norm", tasks, "--jobs", 1, "--out", out, program=program)
    assert result.returncode == 0, result.stderr
    assert "<svg" in (out / "report.html").read_text()


def test_pip_builds_it_from_a_site_too_but_without_hidden_tasks_recipes(served, tmp_path):
    build = ["wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, f"{served}/pgdl-kit.zip"]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True)
    [ours], [sites] = (folder.glob("pgdl_kit-*.whl") for folder in (KIT, tmp_path))
    with ZipFile(ours) as whole, ZipFile(sites) as built:
        files = [{(i.filename, i.CRC) for i in wheel.infolist()} for wheel in (whole, built)]
        names = whole.namelist()
    differing = {name for name, _ in files[0] ^ files[1] if not name.endswith("/RECORD")}
    assert differing == {name for name in names if "/recipes/" in name and "/public/" not in name}
