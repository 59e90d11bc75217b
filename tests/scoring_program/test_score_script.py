"""score.py, called as CodaLab and the 2020 starting kit called it."""

import json
import shlex
import sys
from pathlib import Path
from string import Template

import pytest

import scoring_program
from tests.support.commands import pgdl
from tests.support.tasks import grid_reference

FOLDER = Path(scoring_program.__file__).parent
SCRIPT = (sys.executable, FOLDER / "score.py")
GAPS = [0.1, 0.5, 0.3, 0.2, 0.8, 0.4, 0.7, 0.6]


@pytest.fixture
def codalab(tmp_path):
    """A perfect measure on the task a<b, and a constant on c."""
    (tmp_path / "res").mkdir()
    for name, values in (("a<b", GAPS), ("c", [1] * 8)):
        folder = tmp_path / "ref" / "reference_data" / name
        folder.mkdir(parents=True)
        (folder / "model_configs.json").write_text(json.dumps(grid_reference((2, 2, 2), GAPS)))
        predictions = {f"model_{number}": value for number, value in enumerate(values)}
        (tmp_path / "res" / f"{name}.predict").write_text(json.dumps(predictions))
    return tmp_path


def test_both_forms_write_the_files_of_2020(codalab):
    command = (FOLDER / "metadata").read_text().splitlines()[0].removeprefix("command: python3 ")
    places = {"program": FOLDER, "input": codalab, "output": codalab / "two"}
    arguments = [Template(word).substitute(places) for word in shlex.split(command)]
    pgdl(*arguments, program=[sys.executable])
    pgdl(codalab / "ref", codalab / "res", codalab / "three", program=SCRIPT)
    for output in (codalab / "two", codalab / "three"):
        assert (output / "scores.txt").read_text() == (
            "task_a<b_score: 1.000000000000\ntask_c_score: 0.000000000000\n"
            "task_average_score: 50.000000000000\nDuration: 0\n"
        )
        assert "task_a&lt;b_score: 1.000000000000" in (output / "scores.html").read_text()


def test_exceeded_makes_the_average_zero(codalab):
    late = codalab / "res" / "c.predict"
    late.write_text(json.dumps(json.loads(late.read_text()) | {"model_7": "EXCEEDED"}))
    assert pgdl(codalab, codalab / "out", program=SCRIPT).returncode == 0
    assert "task_average_score: 0.000000000000" in (codalab / "out" / "scores.txt").read_text()
    result = pgdl("score", codalab / "ref", codalab / "res", "--json")
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (1, "time_limit")


def test_a_missing_task_writes_no_score(codalab):
    (codalab / "res" / "c.predict").unlink()
    result = pgdl(codalab, codalab / "out", program=SCRIPT)
    assert (result.returncode, result.stderr) == (
        2,
        "Error: Values are missing for these tasks: c.\n",
    )
    assert not (codalab / "out").exists()
