import json
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import starting_kit
from tests.support.commands import pgdl

pytestmark = pytest.mark.long


def test_the_tutorial_ends_in_a_zip_that_scores_the_same_under_pgdl_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    script = tmp_path / "unguarded.py"
    script.write_text("from starting_kit import load_task\nprint(len(load_task().models))")
    assert pgdl(script, program=[sys.executable]).stdout == "32\n"

    notebook = nbformat.read(Path(starting_kit.__file__).with_name("tutorial.ipynb"), 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    score = float(re.search(r"Score: ([\d.]+) of 100", nbformat.writes(notebook))[1])

    result = pgdl("run", tmp_path / "my_measure.zip", "--jobs", 1, "--json")
    assert json.loads(result.stdout)["score"] == pytest.approx(score, abs=0.005)
    assert score > 4  # the level of chance on this grid
    assert "Training" not in result.stderr
