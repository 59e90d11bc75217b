"""A task's code in the sandbox: what it may reach, and what the fork server imports for it."""

import pytest

from ingestion_program.contract.preloading import modules_for_sources
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.supervision.model_check import ModelLoader
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.code import write_code
from tasks_data.storage.layout import open_tasks
from tests.support.running import run_task
from tests.support.sandboxes import launcher_for
from tests.support.torch_tasks import CODE, write_torch_task

TORCH = Framework.TORCH
MODELS = CODE["models.py"]


def run(folder, source, kind="bubblewrap", threads=1):
    (folder / "complexity.py").write_text(source)
    submission, launcher = read_submission(folder / "complexity.py"), launcher_for(kind, TORCH)
    with open_tasks(folder) as (task,):
        return run_task(submission, task, launcher, Runtime(threads))


def test_only_the_libraries_that_the_code_names_are_preloaded():
    sources = [b"import os as o, timm\nfrom torch_geometric.nn import GCNConv\n# no transformers"]
    assert modules_for_sources(sources, TORCH) == {"timm", "torch_geometric"}
    assert not modules_for_sources(sources, Framework.TENSORFLOW)


def test_a_launcher_without_a_sandbox_refuses_it_unless_told(tmp_path):
    write_torch_task(tmp_path, axes=(2,))
    _, outcome = run(tmp_path, "def complexity(model, dataset): return 1", "none").failure
    assert (outcome.verdict, outcome.error) == (
        Verdict.PLATFORM_FAULT,
        "A task's code runs only in a sandbox.",
    )


@pytest.mark.slow
def test_the_server_imports_the_libraries_and_no_model_sees_anothers_code(tmp_path):
    """With two threads, a child would hang in its first large operation had the server run one."""
    checks = b"""
import os, sys
assert {"timm", "torch_geometric", "transformers.modeling_utils"} <= set(sys.modules)
assert "Threads:\\t1\\n" in open("/proc/1/status").read()
assert not os.listdir("/tmp") and "MARK" not in os.environ
assert len([name for name in sys.modules if name.endswith(".models") and "_task" in name]) == 1
open("/tmp/mark", "w").close()
os.environ["MARK"] = "1"
import timm, torch_geometric, transformers
"""
    task = write_torch_task(tmp_path, axes=(2,)) / "input_data/task_a"
    for number in range(2):
        code = CODE | {"models.py": checks + MODELS, f"only_{number}.py": b""}
        write_code(task / f"model_{number}/code", code)
    entry = """
import glob, torch

def complexity(model, dataset):
    (torch.ones(500, 500) @ torch.ones(500, 500)).exp()
    (own,) = glob.glob("/sandbox/model/code/only_*.py")
    return int(own[-4])
"""
    result = run(tmp_path, entry, threads=2)
    assert result.values == {"model_0": 0, "model_1": 1}, result.failure
    assert {"timm", "transformers", "torch-geometric"} <= set(result.runtime)


@pytest.mark.slow
def test_the_model_check_names_what_is_wrong_in_the_code(tmp_path):
    task = write_torch_task(tmp_path, axes=(4,)) / "input_data/task_a"
    sources = {
        1: MODELS.replace(b"self.head(flatten(x))", b"{'logits': x}"),
        2: MODELS.replace(b"self.head(flatten(x))", b"self.head(flatten(x))[:, :2]"),
        3: b"import einops_of_nobody",
    }
    for number, source in sources.items():
        (task / f"model_{number}/code/models.py").write_bytes(source)
    launchers = {TORCH: launcher_for("bubblewrap", TORCH)}
    with open_tasks(tmp_path) as (task,), ModelLoader(launchers, Runtime()) as loader:
        first, second, third = loader.problems(task)
    assert "model_1" in first and "returns dict, not a tensor of logits" in first
    assert "model_2" in second and "the shape (3, 2)" in second
    assert 'File "models.py", line 1' in third and "No module named 'einops_of_nobody'" in third
