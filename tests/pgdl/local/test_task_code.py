"""On one's own machine, another's task code runs only in a sandbox, or on the user's word."""

import json
import sys

import pytest

from ingestion_program import ingestion
from starting_kit import load_task
from tasks_data.base.errors import InputError
from tasks_data.models.trust import record_trust
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import open_tasks
from tests.support.commands import pgdl
from tests.support.environments import require_torch
from tests.support.sandboxes import NO_IMAGES, launcher_for
from tests.support.torch_tasks import CODE, write_torch_task

require_torch()

INGESTION = (sys.executable, ingestion.__file__)


@pytest.fixture
def mark(tmp_path):
    """A file that the task's code writes, unless it is in a sandbox."""
    return tmp_path / "mark"


@pytest.fixture
def tasks(tmp_path, mark, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    writes = f"import os\nif os.path.isdir({str(tmp_path)!r}): open({str(mark)!r}, 'w').close()\n"
    code = CODE | {"models.py": writes.encode() + CODE["models.py"]}
    return write_torch_task(tmp_path / "tasks", code=code)


@pytest.fixture
def entry(tmp_path):
    (tmp_path / "entry").mkdir()
    source = "def complexity(model, dataset):\n    return model.head.bias[0]"
    (tmp_path / "entry/complexity.py").write_text(source)
    return tmp_path / "entry"


def test_load_task_needs_trust_or_an_import(tasks, mark):
    with pytest.raises(InputError, match=r"task_a .* pass trust_code=True"):
        load_task(tasks)
    with pytest.raises(InputError, match="task_a is for PyTorch only"):
        load_task(tasks, framework="tensorflow", trust_code=True)
    assert not mark.exists()
    assert load_task(tasks, trust_code=True).models["model_2"].head.bias[0] == 2
    with open_tasks(tasks) as (task,):
        record_trust(task.models["model_0"])
    assert load_task(tasks).framework is Framework.TORCH


@pytest.mark.slow
def test_without_a_sandbox_every_command_refuses(tasks, entry, mark, tmp_path):
    results = [
        pgdl("run", entry, tasks, "--sandbox", "none"),
        pgdl("run", entry, tasks, PATH="", **NO_IMAGES),
        pgdl("compare", entry, "--tasks", tasks, PGDL_SANDBOX="none"),
        pgdl("task", "check", tasks, "--sandbox", "none"),
        pgdl(tasks, tmp_path / "out", "unused", entry, program=INGESTION),
    ]
    for result in results:
        assert result.returncode == 2 and "add --trust-code" in result.stderr
    (entry / "complexity.py").write_text("import tensorflow\ndef complexity(model, dataset): ...")
    assert "task_a is for PyTorch only" in pgdl("run", entry, tasks).stderr
    assert not mark.exists()


@pytest.mark.slow
def test_it_gets_a_sandbox_unless_it_is_trusted(tasks, entry, mark):
    launcher_for("bubblewrap", Framework.TORCH)
    command = ("run", entry, tasks, "--jobs", 1, "--json")
    isolated = pgdl(*command, **NO_IMAGES)
    assert "Running under bubblewrap" in isolated.stderr and not mark.exists()
    trusted = pgdl(*command, "--trust-code")
    assert mark.exists()
    first, second = (json.loads(result.stdout) for result in (isolated, trusted))
    assert (first["framework"], first["score"]) == ("torch", second["score"])
