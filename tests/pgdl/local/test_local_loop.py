"""pgdl new, check and compare."""

import json

import pytest
from click.testing import CliRunner

from pgdl.cli import main
from starting_kit.catalog import measure_path
from starting_kit.stand_ins import STAND_INS
from tests.support.commands import pgdl
from tests.support.environments import require_torch_geometric
from tests.support.tasks import write_task

pytestmark = pytest.mark.long

FRAGILE = """
def complexity(model, dataset):
    inputs, labels = next(iter(dataset.batch(2)))
    print(inputs.shape[-1], model(inputs).shape[-1], len(dataset), model.count_params())
    return len(model.initial_weights)
"""


def test_new_copies_a_measure_and_overwrites_nothing(tmp_path):
    file = tmp_path / "mine" / "complexity.py"

    def new(*options):
        return CliRunner().invoke(main, ["new", str(file.parent), *options])

    result = new("--from", "wieght_norm")
    assert (result.exit_code, "weight_norm" in result.stderr) == (2, True)
    assert not file.parent.exists()
    assert [new("--from", "weight_norm").exit_code, new().exit_code] == [0, 2]
    assert file.read_bytes() == measure_path("weight_norm").read_bytes()


@pytest.mark.slow
def test_check_tries_the_stand_ins_and_says_which_breaks(tmp_path):
    (tmp_path / "complexity.py").write_text(FRAGILE)
    tried = ("many-classes", "no-init", "text")
    skipped = [f"--skip={s.name}" for s in STAND_INS if s.name not in tried]
    result = pgdl("check", tmp_path, *skipped, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (1, "exception")
    verdicts = {name: outcome["verdict"] for name, outcome in report["stand_ins"].items()}
    assert verdicts == dict.fromkeys(tried, "ok") | {"no-init": "exception"}
    assert "no-init: Raised an exception" in result.stderr
    for seen in ("many-classes: 3 102 1020 ", "text: 64 4 1020 "):
        assert seen in result.stderr


IMAGES_ONLY = """
import torch

def complexity(model, dataset):
    x, _ = next(dataset.batches(4))
    return model(torch.flip(x, [3])).sum()
"""


@pytest.mark.slow
def test_an_entry_for_images_fails_on_pytorch_tasks_only_if_they_are_named(tmp_path):
    require_torch_geometric()
    (tmp_path / "complexity.py").write_text(IMAGES_ONLY)
    result = pgdl("check", tmp_path, *(f"--skip={s.name}" for s in STAND_INS), "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (0, "ok")
    found = {name: (o["verdict"], o["optional"]) for name, o in report["stand_ins"].items()}
    assert found == dict.fromkeys(("transformer", "graph"), ("exception", True))
    assert "transformer: IndexError" in result.stderr and "--only graph" in result.stderr
    named = pgdl("check", tmp_path, "--only=transformer")
    assert named.returncode == 1 and "transformer: Raised an exception" in named.stderr
    other = pgdl("check", "weight_norm", "--only=graph", "--framework=tensorflow")
    assert other.returncode == 2 and "Only PyTorch entries run on graph" in other.stderr


@pytest.mark.slow
def test_compare_puts_the_best_first_and_goes_on_after_a_failure(tmp_path):
    tasks = write_task(tmp_path / "tasks")
    reference = json.loads(next(tasks.rglob("model_configs.json")).read_text())
    gaps = [1 - entry["metrics"]["test_acc"] for entry in reference.values()]
    for name, body in (("broken", "1 / 0"), ("oracle", f"{gaps}[int(model.weights[1][0])]")):
        (tmp_path / f"{name}.py").write_text(f"def complexity(model, dataset): return {body}")
    measures = (tmp_path / "broken.py", tmp_path / "oracle.py")
    result = pgdl("compare", *measures, "--tasks", tasks, "--jobs", 1)
    table, _, summary = result.stdout.partition("\n\n")
    assert [line.split()[:2] for line in table.splitlines()[1:]] == [
        [str(measures[1]), "100.00"],
        [str(measures[0]), "exception"],
    ]
    assert f"The best of the 2 tried is {measures[1]}, at 100.00." in summary
    assert (result.returncode, "ZeroDivisionError" in result.stderr) == (1, True)


@pytest.mark.slow
def test_models_with_no_reference_data_are_ranked_and_reported(tmp_path):
    tasks = write_task(tmp_path / "tasks", axes=(3,))
    next(tasks.rglob("model_configs.json")).unlink()
    body = "print('<b>'); return [5, -1, 2][int(model.weights[1][0])]"
    (tmp_path / "mine.py").write_text(f"def complexity(model, dataset): {body}")
    result = pgdl("run", tmp_path / "mine.py", tasks, "--jobs", 1, "--out", tmp_path / "out")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows[-3:] == [["1", "model_1", "-1"], ["2", "model_2", "2"], ["3", "model_0", "5"]]
    assert "of 300 s" in result.stdout
    assert "<pre>&lt;b&gt;" in (tmp_path / "out" / "report.html").read_text()
