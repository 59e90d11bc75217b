"""`pgdl download` against a real site, which is served under a path."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from competition.accounts.tokens import issue_token
from pgdl.cli import main
from pgdl.client import Task
from pgdl.remote import resumable
from pgdl.remote.task_folders import folder_names
from tasks_data.storage.layout import open_tasks
from tests.support.served import serving
from tests.support.site import Site, fresh_data_dir, platform, settings, site, task_files
from web.app import create_app

__all__ = ["fresh_data_dir", "platform", "settings", "site", "task_files"]


def run(*arguments, code=0, stdin=None):
    result = CliRunner().invoke(main, list(arguments), stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def line(site, tmp_path, monkeypatch):
    """Logs a team in. Archives break off after the next of `limits`, and `sent` counts them."""
    site.organize(public=["public", "coded"])
    app, line = create_app(site.platform.settings), SimpleNamespace(limits=[], sent=[])

    def unreliable(environ, start_response):
        if not environ["PATH_INFO"].endswith("/archive"):
            return app(environ, start_response)
        body = b"".join(app(environ, start_response))[: line.limits.pop(0) if line.limits else None]
        line.sent.append(len(body))
        return [body]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(resumable, "_PAUSES_SECONDS", (0, 0))
    under_a_path = DispatcherMiddleware(NotFound(), {"/a/pgdl": unreliable})
    with app.extensions["platform"], serving(under_a_path) as address:
        token = issue_token(site.platform, site.member("A").email, "tests")
        run("login", f"{address}/a/pgdl/?page=1", "--token-stdin", stdin=token)
        yield line


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_holds(site, folder, **sources):
    """The folder's tasks have, by name, exactly the files of these."""
    with open_tasks(folder) as tasks:
        found = Site(site.platform, {task.name: task for task in tasks})
        assert {name: found.manifest(name) for name in found.task_files} == {
            name: site.manifest(source) for name, source in sources.items()
        }


def test_it_gets_only_what_is_missing_or_has_changed(site, line, tmp_path):
    out = tmp_path / "tasks"
    assert "--trust-code" in run("download")
    assert_holds(site, out, public="public", coded="coded")
    assert names_in(out) == ["coded", "public"]
    assert run("download").count("is up to date") == 2 and line.sent[2:] == [0, 0]

    (out / "coded/model_1/config.json").unlink()
    (out / "public/notes.txt").write_text("mine")
    site.propose(None, public="task_b")
    assert run("download").count("Downloaded") == 2
    assert_holds(site, out, public="task_b", coded="coded")
    assert (out / "public/notes.txt").read_text() == "mine"


def test_it_resumes_within_a_run_and_in_the_next(site, line, tmp_path):
    run("download", "--out", "whole")
    total, line.sent, line.limits = sum(line.sent), [], [1001, 1001, 1, 1]
    assert "keeps breaking off after 2,001 bytes" in run("download", code=2)
    assert names_in(tmp_path / "tasks") == ["._unfinished"]
    assert "resuming at" in run("download")
    assert sum(line.sent) == total + 4  # Each of the four that resumed repeated a byte.
    assert_holds(site, tmp_path / "tasks", public="public", coded="coded")


def test_a_damaged_part_is_never_unpacked(site, line, tmp_path):
    line.limits = [1000, 1, 1]
    run("download", code=2)
    (part,) = tmp_path.glob("tasks/*/*/archive.zip")
    part.write_bytes(part.read_bytes()[:500] + bytes(500))
    assert "is a damaged or incomplete zip" in run("download", code=2)
    run("download")
    assert_holds(site, tmp_path / "tasks", public="public", coded="coded")


def test_your_files_outlast_a_stop_between_the_old_version_and_the_new(site, line, tmp_path):
    run("download")
    (tmp_path / "tasks/public/notes.txt").write_text("mine")
    site.propose(None, public="task_b")
    (work := tmp_path / "tasks/._unfinished/public").mkdir(parents=True)
    (tmp_path / "tasks/public").rename(work / "old")
    run("download")
    assert_holds(site, tmp_path / "tasks", public="task_b", coded="coded")
    assert (tmp_path / "tasks/public/notes.txt").read_text() == "mine"


def test_a_folder_of_other_files_is_left_alone(line, tmp_path):
    (tmp_path / "tasks/public").mkdir(parents=True)
    assert "holds something else" in run("download", code=2)
    assert not names_in(tmp_path / "tasks/public")


def test_it_loads_neither_numpy_nor_a_module_that_windows_lacks(line, tmp_path):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'fcntl', 'resource', 'pwd']))\n"
        "import os, signal; del os.fork, os.register_at_fork, signal.SIGPROF, signal.SIGKILL\n"
        "from pgdl.remote.download import download; download()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert names_in(tmp_path / "tasks") == ["coded", "public"]


def test_folders_have_distinct_names_that_any_system_takes():
    names = ["Task", "task", "../x", "C:y", "nul", "end.", "任务"]
    tasks = [Task(id=n, name=name, phase=None, version=1) for n, name in enumerate(names)]
    assert list(folder_names(tasks)) == ["Task", "task-1", "_._x", "C_y", "_nul", "end_", "任务"]
