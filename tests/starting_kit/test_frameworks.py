"""How `load_task` and `pgdl new` choose a framework, and that the kit loads only that one."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from ingestion_program.contract.framework import stated_framework
from pgdl.cli import main
from starting_kit import load_task
from starting_kit.catalog import measure_names, measure_path, sample_path
from starting_kit.example_task import example_task
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.writing import ModelContent, write_examples
from tests.starting_kit.both_frameworks import of_layers
from tests.starting_kit.networks import blobs, normal
from tests.support.commands import pgdl
from tests.support.environments import require_torch

EVERY_MEASURE = """
import importlib, sys
from starting_kit import load_task
from starting_kit.catalog import measure_names

task = load_task(sys.argv[1], framework=sys.argv[2])
for name in measure_names():
    measure = importlib.import_module(f"starting_kit.measures.{name}")
    measure.complexity(task.models["model_0"], task.dataset)
print(*{"tensorflow", "torch"} & set(sys.modules))
"""
IMPORT_BLOCKS_AND_MEASURES = """
import importlib, pkgutil, sys
from starting_kit import blocks, measures

for package in (blocks, measures):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*{"filelock", "numpy", "platformdirs"} & set(sys.modules))
"""


@pytest.fixture
def task(tmp_path):
    folder, weights = tmp_path / "tiny", [[], [normal(12, 2), normal(2)]]
    config = of_layers([2, 2, 3], ("Flatten", {}), ("Dense", {"units": 2}))
    ModelContent(config, weights, weights).write(folder / "model_0")
    write_examples(folder, "train", *blobs(8, [2, 2, 3], 2))
    return folder


@pytest.fixture
def uninstall(monkeypatch):
    """Python takes a None among its modules for a package that is missing."""
    return lambda package: monkeypatch.setitem(sys.modules, package, None)


def new(folder, *options):
    result = CliRunner().invoke(main, ["new", str(folder), *options])
    assert result.exit_code == 0, result.output
    return (folder / "complexity.py").read_bytes(), result.stderr


def framework_of(source):
    return stated_framework({"complexity.py": source})


@pytest.fixture(autouse=True)
def _keep_keras_3(monkeypatch):
    """Other tests in this process use it. tests/pgdl/test_notebook.py has the real call."""
    monkeypatch.setattr("tasks_data.tensorflow.keras_paths.unify_keras_paths", lambda: None)


def test_a_task_gives_the_same_logits_on_either_framework(task):
    torch = require_torch()
    default, chosen = load_task(task), load_task(task, framework="torch")
    assert (default.framework, chosen.framework) == ("tensorflow", "torch")
    inputs, _ = next(chosen.dataset.batches(8))
    with torch.no_grad():
        logits = chosen.models["model_0"](inputs).cpu()
    expected = default.models["model_0"](next(iter(default.dataset.batch(8)))[0])
    np.testing.assert_allclose(logits, expected, atol=1e-5)


def test_pytorch_is_the_default_where_it_alone_is_installed(task, tmp_path, uninstall, monkeypatch):
    torch = require_torch()
    uninstall("tensorflow")
    assert isinstance(load_task(task).models["model_0"], torch.nn.Module)
    assert framework_of(new(tmp_path / "a")[0]) is Framework.TORCH
    assert framework_of(new(tmp_path / "b", "--from", "vpm")[0]) is Framework.TORCH
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    uninstall("torch")
    with pytest.raises(InputError, match="PyTorch or TensorFlow, and neither is installed"):
        example_task()


def test_asking_whether_a_task_has_a_model_does_not_load_it(task):
    (task / "model_0/weights.hdf5").write_text("damaged")
    models = load_task(task).models
    assert "model_0" in models and "model_1" not in models


def test_a_framework_that_is_unknown_or_missing_is_named(task, uninstall):
    with pytest.raises(InputError, match="or framework=\"torch\", not 'pytorch'"):
        load_task(task, framework="pytorch")
    uninstall("torch")
    with pytest.raises(InputError, match=r"^PyTorch is not installed\. Run: make setup-torch"):
        load_task(task, framework="torch")


def test_a_task_that_pytorch_cannot_match_is_refused_with_the_reason(task):
    require_torch()
    path = task / "model_0" / "config.json"
    config = json.loads(path.read_text())
    config["model_config"].append({"layer_name": "BatchNormalization", "renorm": True})
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"^tiny is for TensorFlow only:\nmodel_0: .*renorm"):
        load_task(task, framework="torch")


@pytest.mark.parametrize("framework", Framework)
def test_new_writes_the_sample_of_the_framework(framework, tmp_path):
    source, _ = new(tmp_path, "--framework", framework.value)
    assert source == (sample_path(framework) / "complexity.py").read_bytes()
    assert framework_of(source) is framework


@pytest.mark.parametrize("name", measure_names())
def test_a_measure_states_no_framework_until_new_gives_its_copy_one(name, tmp_path):
    original = measure_path(name).read_bytes()
    copy, _ = new(tmp_path, "--from", name, "--framework", "torch")
    assert (framework_of(original), framework_of(copy)) == (None, Framework.TORCH)
    assert copy.replace(b'\nFRAMEWORK = "torch"\n', b"") == original


def test_new_writes_the_file_without_pytorch_and_names_the_command(tmp_path, uninstall):
    uninstall("torch")
    source, advice = new(tmp_path, "--framework", "torch")
    assert framework_of(source) is Framework.TORCH and "make setup-torch" in advice


def test_what_a_sandbox_imports_of_the_kit_loads_no_library_that_sandboxes_lack():
    result = pgdl("-c", IMPORT_BLOCKS_AND_MEASURES, program=[sys.executable])
    assert result.stdout == "numpy\n", result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("framework", Framework)
def test_the_measures_import_only_the_framework_that_they_run_on(framework, task):
    if framework is Framework.TORCH:
        require_torch()
    result = pgdl("-c", EVERY_MEASURE, task, framework, program=[sys.executable])
    assert result.stdout == f"{framework}\n", result.stderr
