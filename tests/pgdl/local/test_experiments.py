"""A sweep that is interrupted and resumed, what it leaves for a paper, and debugging."""

import csv
import hashlib
import json
import shutil
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from pgdl.cli import main
from tasks_data.predictions import write_predictions
from tasks_data.reference import read_references
from tests.support.commands import eventually, pgdl, running
from tests.support.environments import require_torch
from tests.support.tasks import write_task, zip_folder
from tests.support.torch_tasks import write_torch_task

require_torch()

SWEPT = """
import os, time, torch
def complexity(model, dataset, sign=1, seed=None):
    number = int(list(model.parameters())[1][0])
    if (sign, seed, number) == (1, 0, 3) and not os.path.exists({host!r} + "/paused"):
        open({host!r} + "/paused", "w").close()
        time.sleep(600)
    with open({host!r} + "/calls", "a") as calls:
        print(sign, seed, number, file=calls)
    with open("number.txt", "w") as note:
        note.write(str(number))
    flaky = float("nan") if (sign, number) == (-1, 5) else number
    return {{"oracle": sign * {gaps}[number], "noise": torch.rand(8)[number], "flaky": flaky}}
"""
SWEEP = ("--param", "sign=1,-1", "--seed", "0,1", "--jobs", 1, "--keep-going")


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """It is stopped by Ctrl-C on its fourth model, and then resumed."""
    host = tmp_path_factory.mktemp("sweep")
    tasks, out, entry = write_task(host / "tasks"), host / "out", host / "mine.py"
    gaps = list(read_references(tasks)["task_a"].gaps)
    entry.write_text(SWEPT.format(host=str(host), gaps=gaps))
    command = ("run", entry, tasks, *SWEEP, "--out", out)
    with running(*command) as first:
        eventually((host / "paused").exists)
        first.press_ctrl_c()
    interrupted = invoke("compare", out)
    resumed = invoke(*command, "--resume", "--json")
    assert resumed.exit_code == 1, resumed.output
    report = json.loads(resumed.stdout)
    measures = {name.removeprefix(f"{entry}:"): each for name, each in report["measures"].items()}
    return SimpleNamespace(**locals())


@pytest.mark.slow
def test_after_ctrl_c_no_value_is_computed_twice(sweep):
    assert f"Values saved in {sweep.out}: 3. --resume goes on." in sweep.first.output
    assert "Finish its run with --resume" in sweep.interrupted.stderr
    calls = (sweep.host / "calls").read_text().splitlines()
    assert len(calls) == len(set(calls)) == 2 * 2 * 8
    assert list(sweep.measures["oracle sign=1"]["tasks"]["task_a"]["values"].values()) == sweep.gaps
    refused = invoke("run", sweep.entry, sweep.tasks, "--out", sweep.out, "--resume")
    assert (refused.exit_code, "other parameters (sign=1 seed=0" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_each_setting_and_key_is_a_row_and_a_nan_costs_only_its_own(sweep):
    measures = sweep.measures
    assert [measures[f"oracle sign={sign}"]["kendall_tau"] for sign in (1, -1)] == [1, -1]
    assert sweep.report["tried"] == len(measures) == 6
    assert sweep.report["chance_95_of_best"] > measures["oracle sign=1"]["chance_95"]
    failed = measures["flaky sign=-1"]
    assert (failed["verdict"], failed["score"]) == ("bad_value", None)
    assert [(each["model"], each["seed"]) for each in failed["failures"]] == [
        *(("model_5", 0), ("model_5", 1))
    ]
    assert len(failed["tasks"]["task_a"]["values"]) == 7
    assert "model_5, seed 1: Returned no finite number. complexity returned nan for flaky" in (
        sweep.resumed.stderr
    )


@pytest.mark.slow
def test_seeds_give_the_spread_of_a_measures_own_randomness(sweep):
    noise, again = (sweep.measures[f"noise sign={sign}"] for sign in (1, -1))
    by_seed = noise["tasks"]["task_a"]["values_by_seed"]
    assert by_seed["0"] != by_seed["1"] and by_seed == again["tasks"]["task_a"]["values_by_seed"]
    first, second = (each["kendall_tau"] for each in noise["seeds"]["each"])
    assert first == noise["kendall_tau"] != second
    assert noise["seeds"]["kendall_tau"]["sd"] == pytest.approx(abs(first - second) / 2**0.5)
    assert rows(sweep.out / "tables/seeds.csv")[0]["score_sd"] == "0.0"


@pytest.mark.slow
def test_out_has_the_files_the_record_and_the_figures_of_analyze(sweep):
    (kept,) = (sweep.out / "kept-files").iterdir()
    assert (kept / "sign=1,seed=0/task_a/model_2/number.txt").read_text() == "2"
    assert (kept / "sign=-1,seed=0/task_a/model_5-failed/number.txt").read_text() == "5"
    caption = (sweep.out / "tables/measures.md").read_text()
    assert "the figures of the first. 6 were tried, of which 1 gave no figures" in caption
    assert (sweep.out / "figures/measures.pdf").exists()
    record = json.loads((sweep.out / "record.json").read_text())
    (measure,) = record["measures"].values()
    digest = hashlib.sha256(sweep.entry.read_bytes()).hexdigest()
    assert (measure["files"], measure["seeds"]) == ({"complexity.py": digest}, [0, 1])
    assert measure["parameters"] == [{"sign": 1}, {"sign": -1}] and "torch" in measure["runtime"]
    assert list(record["tasks"]) == ["task_a"] and measure["code"].startswith(kept.name)
    assert measure["imported"]["numpy"] == version("numpy")
    name = f"{sweep.entry}:noise sign=1"
    options = ("--axis", "axis_*", "--measure", name, "--gap", "gap", "--json")
    analyzed = json.loads(invoke("analyze", sweep.out / "models.csv", *options).stdout)
    for key in ("score", "standard_error", "chance_95", "kendall_tau_interval", "psi"):
        assert analyzed["measures"][name][key] == sweep.measures["noise sign=1"][key]


@pytest.mark.slow
def test_compare_takes_saved_results_of_the_same_models_only(sweep, tmp_path):
    (predictions,) = sweep.out.glob("by-measure/*oracle,sign=1-*/task_a.predict")
    shutil.copy(predictions, tmp_path)
    (out := tmp_path / "paper").mkdir()
    (out / "models.csv").write_text("mine")
    result = invoke("compare", sweep.out, tmp_path, "--out", out)
    header, *lines = result.stdout.splitlines()
    assert "Kendall's τ" in header and lines[1].split()[:2] == [str(tmp_path), "100.00"]
    assert "+1.00" in lines[1] and "The best of the 7 tried" in result.stdout
    assert (
        "would replace models.csv" in result.stderr and (out / "models.csv").read_text() == "mine"
    )
    assert len((sweep.host / "calls").read_text().splitlines()) == 32
    again = json.loads(invoke("compare", out, "--json").stdout)
    assert again["measures"][str(tmp_path)]["score"] == pytest.approx(100)
    other = invoke("compare", sweep.out, "--tasks", write_task(tmp_path / "other", seed=1))
    assert (other.exit_code, "are from other models" in other.stderr) == (2, True)


@pytest.fixture
def entry(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/complexity.py").write_text(
        "import time, torch\n"
        "def complexity(model, dataset):\n"
        "    number = int(list(model.parameters())[1][0])\n"
        "    if number in (1, 2): breakpoint(); time.sleep(0.3)\n"
        "    if number == 4: import mylab\n"
        "    return number\n"
    )
    (tmp_path / "mine/mylab.py").touch()
    return tmp_path / "mine"


@pytest.mark.slow
def test_debug_stops_at_breakpoints_and_exceptions_and_has_no_limit(entry, tmp_path):
    options = ("--debug", "--time-limit", 0.1, "--model", "1,2,4,6", "--json")
    commands = "p 111 * number\nc\n" * 3
    result = pgdl("run", entry / "complexity.py", write_task(tmp_path), *options, stdin=commands)
    assert all(f"(Pdb) {111 * number}" in result.stderr for number in (1, 2, 4))
    report = json.loads(result.stdout)
    assert (result.returncode, report["score"]) == (1, None)
    assert report["tasks"]["task_a"]["values"] == {"model_1": 1, "model_2": 2}
    assert report["error"].endswith(f"runs alone. Name its folder instead: {entry}\n")
    assert "A site installs nothing" not in report["error"]


def test_debug_does_not_take_code_out_of_its_sandbox(entry, tmp_path):
    tasks, others = write_task(tmp_path / "tasks"), write_torch_task(tmp_path / "others", axes=(2,))
    for arguments, remedy in (
        (("run", zip_folder(entry), tasks), "If you trust it, add --sandbox none"),
        (("compare", entry, zip_folder(entry), "--tasks", tasks), "add --sandbox none"),
        (("run", entry, tasks, "--sandbox", "bubblewrap"), "set to bubblewrap"),
        (("run", entry, others), "add --trust-code"),
        (("run", entry, others, "--sandbox", "none"), "add --trust-code"),
    ):
        result = invoke(*arguments, "--debug")
        assert (result.exit_code, remedy in result.stderr) == (2, True), result.output


@pytest.mark.slow
def test_resume_in_the_submissions_folder_notices_a_change_of_code_outside_it(entry, tmp_path):
    (tmp_path / "lab/shared").mkdir(parents=True)
    (tmp_path / "lab/shared/__init__.py").write_text("from shared.inner import K")
    (tmp_path / "lab/shared/inner.py").write_text("K = 1")
    (entry / "complexity.py").write_text(
        f"import sys, torch\nsys.path.insert(0, {str(tmp_path / 'lab')!r})\n"
        "from shared import K\ncomplexity = lambda model, dataset: K"
    )
    command = ("run", entry, write_task(tmp_path / "tasks"), "--out", entry, "--resume", "--limit")
    assert pgdl(*command, 1).returncode == 0
    assert f"saved values in {entry}: 1." in pgdl(*command, 2).stderr
    (tmp_path / "lab/shared/inner.py").write_text("K = 1000")
    refused = pgdl(*command, 3)
    assert refused.returncode == 2 and "other code (changed: " in refused.stderr
    assert "lab/shared" in refused.stderr


def test_out_removes_only_what_it_wrote_and_never_its_input(tmp_path):
    tasks, out = write_task(tmp_path / "tasks"), tmp_path / "out"
    for name, sign in (("a", 1), ("b", -1)):
        (tmp_path / name).mkdir()
        write_predictions(tmp_path / name, "task_a", {f"model_{n}": sign * n / 8 for n in range(8)})
    (out / "by-measure").mkdir(parents=True)
    mine = [out / name for name in ("report.html", "task_a.predict", "by-measure/notes.txt")]
    for file in mine:
        file.write_text("mine")
    for name in "ab":
        assert invoke("compare", tmp_path / name, "--tasks", tasks, "--out", out).exit_code == 0
        (saved,) = out.glob("by-measure/*/task_a.predict")
        assert saved.read_bytes() == (tmp_path / name / "task_a.predict").read_bytes()
    assert {file.read_text() for file in mine} == {"mine"}
    for source in (saved, mine[1]):
        refused = invoke("compare", source, "--tasks", tasks, "--out", out)
        assert (refused.exit_code, "holds results to compare" in refused.stderr) == (2, True)
