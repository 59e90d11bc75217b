"""The local commands with each framework, and with one of them missing."""

import json

import pytest

from tasks_data.runtime.frameworks import Framework
from tests.support.commands import pgdl
from tests.support.environments import python_without
from tests.support.sandboxes import NO_IMAGES, launcher_for
from tests.support.tasks import write_task, write_tensorflow_only_task

LOSSES = {
    Framework.TORCH: """
import torch

def complexity(model, dataset):
    x, y = next(iter(dataset.batches(256)))
    return torch.nn.functional.cross_entropy(model(x), y)
""",
    Framework.TENSORFLOW: """
import tensorflow as tf

def complexity(model, dataset):
    x, y = next(iter(dataset.batch(256)))
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x)))
""",
}


@pytest.fixture
def tasks(tmp_path):
    launcher_for("none", Framework.TORCH)
    return write_task(tmp_path / "tasks")


@pytest.fixture
def losses(tmp_path):
    for framework, source in LOSSES.items():
        (tmp_path / f"{framework}_loss.py").write_text(source)
    return {framework: tmp_path / f"{framework}_loss.py" for framework in Framework}


@pytest.fixture(scope="module")
def without_tensorflow():
    with python_without(Framework.TENSORFLOW) as python:
        yield python


@pytest.fixture(scope="module")
def without_torch():
    with python_without(Framework.TORCH) as python:
        yield python


def json_output(*arguments, **options):
    result = pgdl(*arguments, "--jobs", 1, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def values(result):
    return next(iter(result["tasks"].values()))["values"]


@pytest.mark.slow
def test_each_submission_is_compared_on_its_own_framework(tasks, losses):
    arguments = (*losses.values(), "weight_norm", "--framework", "torch", "--tasks", tasks)
    measures = json_output("compare", *arguments)["measures"]
    keras, torch = (measures[str(path)] for path in losses.values())
    assert (keras["framework"], torch["framework"]) == ("tensorflow", "torch")
    assert "torch" in measures["weight_norm"]["runtime"]
    assert values(torch) == pytest.approx(values(keras), rel=1e-5)
    assert len(set(values(torch).values())) == 8


@pytest.mark.slow
def test_a_pytorch_submission_gets_tensorflows_values_on_the_sample_of_2020(shared, losses):
    launcher_for("none", Framework.TORCH)
    keras, torch = (json_output("run", path, shared / "sample_2020") for path in losses.values())
    assert values(torch) == pytest.approx(values(keras), rel=1e-4)
    assert torch["score"] == keras["score"] > 0


@pytest.mark.slow
def test_check_rehearses_a_pytorch_submission(tasks, losses):
    result = json_output("check", losses[Framework.TORCH], "--only", "resnet", "--only", "text")
    assert (result["verdict"], result["framework"], len(result["stand_ins"])) == ("ok", "torch", 2)


def test_the_option_cannot_overrule_a_submission(tasks, losses):
    result = pgdl("run", losses[Framework.TORCH], tasks, "--framework", "tensorflow")
    assert (result.returncode, "written for PyTorch" in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_task_for_tensorflow_only_is_named_with_its_layer(tasks, losses, tmp_path):
    task = write_tensorflow_only_task(tmp_path / "half")
    refused = pgdl("run", losses[Framework.TORCH], task)
    assert (refused.returncode, "task_a is for TensorFlow only" in refused.stderr) == (2, True)
    checked = pgdl("task", "check", task)
    assert (checked.returncode, "It is for TensorFlow only" in checked.stdout) == (0, True)
    for text in (refused.stderr, checked.stdout):
        assert all(word in text for word in ("model_3", "Dense", "float16"))


@pytest.mark.slow
def test_without_pytorch_one_line_names_the_command(without_torch, losses):
    result = pgdl("run", losses[Framework.TORCH], program=(without_torch, "-m", "pgdl"))
    (line,) = result.stderr.splitlines()
    assert (result.returncode, "make setup-torch" in line) == (2, True)


@pytest.mark.slow
def test_without_tensorflow_pytorch_runs_all_that_it_can(without_tensorflow, tasks, losses):
    program = (without_tensorflow, "-m", "pgdl")
    for submission in (losses[Framework.TORCH], "label_mixup"):
        assert json_output("run", submission, tasks, program=program)["framework"] == "torch"
    assert pgdl("task", "check", tasks, program=program).returncode == 0
    refused = pgdl("run", losses[Framework.TENSORFLOW], tasks, program=program)
    assert (refused.returncode, "TensorFlow is not installed" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_each_framework_may_have_its_own_interpreter(
    without_tensorflow, without_torch, tasks, losses
):
    launcher_for("bubblewrap")
    options = ("--tasks", tasks, "--sandbox", "bubblewrap")
    settings = {"program": (without_torch, "-m", "pgdl"), "PGDL_TORCH_PYTHON": without_tensorflow}
    measures = json_output("compare", *losses.values(), *options, **settings)["measures"]
    keras, torch = (values(measures[str(path)]) for path in losses.values())
    assert torch == pytest.approx(keras, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PGDL_TORCH_PYTHON", "/absent/python", "PGDL_TORCH_PYTHON: /absent/python is no program"),
        ("PGDL_TORCH_PYTHON", "false", "is not an interpreter of Python"),
        ("PGDL_FRAMEWORKS", "torch, jax", "PGDL_FRAMEWORKS: Input should be 'tensorflow' or"),
    ],
)
def test_a_bad_setting_is_named(tasks, losses, name, value, message):
    result = pgdl("run", losses[Framework.TORCH], tasks, **NO_IMAGES, **{name: value})
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
