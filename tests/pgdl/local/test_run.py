import json
import sys

import pytest

from starting_kit.catalog import SAMPLE
from tests.support.commands import PGDL, are_gone, eventually, pgdl, running
from tests.support.sandboxes import IMAGE, NO_IMAGES, launcher_for
from tests.support.tasks import write_task, zip_folder

pytestmark = pytest.mark.long


@pytest.fixture
def tasks(tmp_path):
    return write_task(tmp_path / "tasks")


def measure(tmp_path, body):
    (tmp_path / "mine.py").write_text(f"import time\ndef complexity(model, dataset):\n    {body}\n")
    return tmp_path / "mine.py"


@pytest.fixture(scope="module")
def unsandboxed(tmp_path_factory):
    """A zip of tasks, and the sample's values on it with two jobs."""
    archive = zip_folder(write_task(tmp_path_factory.mktemp("tasks")))
    result = json.loads(pgdl("run", SAMPLE, archive, "--jobs", 2, "--json").stdout)
    assert result["runtime"]["sandbox"] == "none"
    return archive, result["tasks"]["task_a"]["values"]


@pytest.mark.parametrize("kind", ["bubblewrap", "docker"])
@pytest.mark.slow
def test_values_depend_on_neither_sandbox_nor_jobs_and_score_the_same_later(
    unsandboxed, kind, tmp_path
):
    launcher_for(kind)
    archive, values = unsandboxed
    options = ("--sandbox", kind, "--jobs", 1, "--out", tmp_path, "--json")
    result = pgdl("run", SAMPLE, archive, *options, PGDL_SANDBOX_IMAGE=IMAGE)
    sandboxed = json.loads(result.stdout)
    assert (result.returncode, sandboxed["verdict"], sandboxed["runtime"]["sandbox"]) == (
        0,
        "ok",
        kind,
    )
    assert sandboxed["tasks"]["task_a"]["values"] == values
    assert len(set(values.values())) == 8
    scored = json.loads(pgdl("score", archive, tmp_path, "--json").stdout)
    del sandboxed["tasks"]["task_a"]["seconds"]
    assert "score" in scored and scored.items() <= sandboxed.items()
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert f"{sandboxed['score']:.2f}" in pgdl("score", archive, tmp_path).stdout


def test_an_overrun_exits_with_1_and_prints_stay_text(tasks, tmp_path):
    slow = measure(tmp_path, r"print('\x1b[2J[bold]hello'); time.sleep(600)")
    earlier = [tmp_path / "task_a.predict", tmp_path / "report.html"]
    for file in earlier:
        file.write_text("earlier")
    result = pgdl("run", slow, tasks, "--time-limit", 0.5, "--jobs", 1, "--json", "--out", tmp_path)
    assert [file.read_text() for file in earlier] == ["earlier"] * 2
    assert "did not finish in time" in (tmp_path / "failure.html").read_text()
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (1, "time_limit")
    assert r"model_0: \x1b[2J[bold]hello" in result.stderr
    assert "Use fewer samples" in result.stderr


@pytest.mark.slow
def test_results_are_written_although_nobody_reads_the_output(tasks, tmp_path):
    out = tmp_path / "out"
    pgdl("run", measure(tmp_path, "1 / 0"), tasks, "--jobs", 1, "--out", out)
    assert (out / "failure.html").exists()
    piped = ("sh", "-c", '"$@" 2>&1 | true', "sh", *PGDL)
    printing = measure(tmp_path, "print(1); return 1")
    pgdl("run", printing, tasks, "--jobs", 1, "--out", out, program=piped)
    written = {file.name for file in out.iterdir()}
    assert {"report.html", "task_a.predict", "record.json"} <= written
    assert "failure.html" not in written


@pytest.mark.slow
def test_a_zip_is_isolated_unless_no_sandbox_is_asked_for(tasks, tmp_path):
    launcher_for("bubblewrap")
    (mine := tmp_path / "mine").mkdir()
    (mine / "complexity.py").write_text(f"complexity = lambda *_: open({str(mine)!r} + '/x', 'w')")
    arguments = (zip_folder(mine), "--jobs", 1)
    for command in (("run", *arguments, tasks), ("compare", *arguments, "--tasks", tasks)):
        errors = pgdl(*command, **NO_IMAGES).stderr
        assert "Running under bubblewrap" in errors and "FileNotFoundError" in errors
    assert not (mine / "x").exists()
    pgdl("run", *arguments, tasks, "--sandbox", "none")
    assert (mine / "x").exists()


@pytest.mark.slow
def test_being_stopped_leaves_no_process_and_no_file(tasks, tmp_path):
    flag = tmp_path / "started"
    slow = measure(tmp_path, f"open({str(flag)!r}, 'w').close(); time.sleep(600)")
    (scratch := tmp_path / "scratch").mkdir()
    with running("run", slow, tasks, "--jobs", 1, TMPDIR=scratch) as command:
        eventually(flag.exists)
        started = command.descendants()
        assert started and list(scratch.iterdir())
    assert not list(scratch.iterdir())
    eventually(lambda: are_gone(started), 10)


@pytest.mark.slow
def test_the_next_run_removes_what_a_killed_one_left(tasks, tmp_path):
    flag = tmp_path / "started"
    slow = measure(tmp_path, f"open({str(flag)!r}, 'w').close(); time.sleep(600)")
    (scratch := tmp_path / "scratch").mkdir()
    options = ("--jobs", 1, "--limit", 1, "--out", out := tmp_path / "out")
    with running("run", slow, tasks, *options, TMPDIR=scratch) as command:
        eventually(flag.exists)
        command.process.kill()
    assert list(scratch.rglob("inputs.npy")) and list(out.glob(".pgdl-*/owner.lock"))
    result = pgdl("run", measure(tmp_path, "return 1"), tasks, *options, TMPDIR=scratch)
    assert result.returncode == 0, result.stderr
    assert not list(scratch.iterdir()) and not list(out.glob(".pgdl-*/"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("wieght_norm", "{tasks}"), "no file or folder 'wieght_norm'"),
        (("absent.zip", "{tasks}"), "absent.zip: No such file"),
        (("weight_norm", "{tasks}/reference_data"), "holds no task"),
        (("weight_norm", "{tasks}", "--time-limit", "nan"), "above 0"),
        (("weight_norm", "{tasks}", "--out", "/dev/null/out"), "Not a directory"),
    ],
)
def test_bad_input_exits_with_2(tasks, arguments, message):
    result = pgdl("run", *(argument.format(tasks=tasks) for argument in arguments))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.slow
def test_a_full_disk_is_named(tasks, tmp_path):
    (tmp_path / "task_a.predict").write_text(json.dumps({n: n for n in range(8)}))
    (tmp_path / "scores.txt").symlink_to("/dev/full")
    script = (sys.executable, "-m", "scoring_program.score")
    result = pgdl(tasks, tmp_path, tmp_path, program=script)
    assert (result.returncode, "No space left" in result.stderr) == (2, True)


def test_a_task_that_could_not_be_scored_is_refused_before_it_runs(tmp_path):
    result = pgdl("run", measure(tmp_path, "1 / 0"), write_task(tmp_path / "t", axes=(2, 2)))
    assert (result.returncode, "metric is undefined" in result.stderr) == (2, True)


def test_help_scoring_and_the_site_load_no_framework(tasks, tmp_path):
    (tmp_path / "task_a.predict").write_text(json.dumps({n: n for n in range(8)}))
    script = f"""
import sys
from pgdl.cli import main
for command in ([], ["study"], ["study", "double-descent"]):
    main([*command, "--help"], standalone_mode=False)
assert "matplotlib" not in sys.modules
main(["score", {str(tasks)!r}, {str(tmp_path)!r}], standalone_mode=False)
from competition.infrastructure.settings import Settings
from pgdl.hosting.site_server import create_app
assert create_app(Settings()).test_client().get("/").status_code == 200
import worker.service
print("loaded:", {{"tensorflow", "keras", "tf_keras", "torch"}} & sys.modules.keys())
"""
    result = pgdl("-c", script, program=[sys.executable], PGDL_DATA_DIR=tmp_path / "data")
    assert result.stdout.endswith("loaded: set()\n"), result.stderr
