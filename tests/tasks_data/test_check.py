import json
import os
import shutil

import h5py
import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.models.model_config import read_architecture
from tasks_data.storage.layout import open_tasks
from tasks_data.storage.weights import write_weights
from tests.support.tasks import write_task


def test_every_problem_is_listed_with_its_file(tmp_path):
    task = write_task(tmp_path, flat=True) / "task_a"
    (task / "model_0" / "config.json").write_text("{")
    (task / "model_1" / "weights.hdf5").unlink()
    (task / "model_2" / "weights.hdf5").write_text("not weights")
    write_weights(task / "model_3" / "weights_init.hdf5", [[np.zeros(1)]])
    config = task / "model_4" / "config.json"
    config.write_text(config.read_text().replace("[4]", "[5]"))
    shutil.rmtree(task / "model_5")
    with open_tasks(task) as (opened,):
        problems = check_task(opened)
    beginnings = [
        "model_0/config.json is not valid JSON",
        "model_1/weights.hdf5 is missing",
        "model_2/weights.hdf5 is not a Keras 2 weights file",
        "model_3/weights_init.hdf5 has other shapes",
        "model_4/config.json: input_shape is (5,), but the data's is (4,)",
        "model_configs.json lists models that have no folder: model_5",
    ]
    assert [p.text[: len(b)] for p, b in zip(problems, beginnings, strict=True)] == beginnings
    assert [p.model for p in problems] == [*(f"model_{n}" for n in range(5)), None]


def test_a_problem_belongs_to_its_model_whichever_others_its_text_names(tmp_path):
    task = write_task(tmp_path, flat=True, axes=(2,)) / "task_a"
    layers = [{"layer_name": "model_1/Dense"}]
    config = {"input_shape": [4], "model_config": layers}
    (task / "model_0/config.json").write_text(json.dumps(config))

    with open_tasks(task) as (opened,):
        (problem,) = check_task(opened)

    assert "model_1/" in problem.text
    assert problem.model == "model_0"


@pytest.mark.parametrize(
    "layer",
    [
        {"layer_name": "Lambda", "function": "x"},
        {"layer_name": "Dense", "activation": {"module": "os", "class_name": "function"}},
        {"layer_name": "Dense", "kernel_constraint": {"config": [{"class_name": "__lambda__"}]}},
        {"layer_name": "TFOpLambda", "function": "io.read_file"},
        {"layer_name": "TimeDistributed", "layer": {"class_name": "Lambda"}},
        {"layer_name": "Dense", "activation": "mine>act"},
        {"layer_name": "Dense", "activation": "deserialize"},
        {"layer_name": "Dense", "activation": {"class_name": "function", "config": "os.getpid"}},
        {"layer_name": "Dense", "activation": {"class_name": "ReLU", "registered_name": "mine"}},
        {"layer_name": "Dense", "dtype": {"class_name": "Lambda", "config": {}}},
        {"layer_name": "Dense", "weights": [{"class_name": "Lambda"}]},
        {
            "layer_name": "PReLU",
            "activation": {"class_name": "PReLU", "config": {"alpha_initializer": "mine"}},
        },
    ],
)
def test_a_config_cannot_name_code(tmp_path, layer):
    (tmp_path / "c.json").write_text(json.dumps({"input_shape": [1], "model_config": [layer]}))
    with pytest.raises(InputError, match=r"not allowed|names Python code"):
        read_architecture(tmp_path / "c.json")


def test_a_config_can_name_what_is_built_into_keras(tmp_path):
    layer = {
        "layer_name": "Dense",
        "activation": {"class_name": "LeakyReLU", "config": {"alpha": 0.1, "dtype": "float32"}},
        "kernel_initializer": {"class_name": "VarianceScaling", "config": {"mode": "fan_in"}},
        "bias_initializer": "he_normal",
        "kernel_regularizer": {"class_name": "L1L2", "config": {"l2": 0.1}},
        "bias_constraint": None,
    }
    (tmp_path / "c.json").write_text(json.dumps({"input_shape": [1], "model_config": [layer]}))
    (read,) = read_architecture(tmp_path / "c.json").layers
    assert {"layer_name": "Dense"} | read.arguments == layer


def problems_of(folder):
    with open_tasks(folder) as (task,):
        return [problem.text for problem in check_task(task)]


@pytest.mark.parametrize("name", ["dataset_1/test/shard_0.tfrecord", "model_0/config.json"])
@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (os.mkdir, "is not a file"),
        (os.mkfifo, "is not a file"),
        (lambda path: path.symlink_to("absent"), "is missing"),
    ],
)
def test_something_else_in_the_place_of_a_file_is_named(tmp_path, name, make, problem):
    task = write_task(tmp_path, flat=True, axes=(1,)) / "task_a"
    (task / name).unlink()
    make(task / name)
    assert problems_of(task) == [f"{name} {problem}."]


@pytest.mark.parametrize(
    ("array", "problem"),
    [
        ({"shape": (2**20, 2**20), "dtype": "f4"}, "declares far more weights than it holds"),
        ({"data": np.ones(2, complex)}, "holds weights that are not numbers"),
        ({"data": h5py.Empty("f4")}, "holds weights that are not numbers"),
    ],
)
def test_arrays_that_are_no_weights_are_never_read(tmp_path, array, problem):
    task = write_task(tmp_path, flat=True, axes=(1,)) / "task_a"
    with h5py.File(task / "model_0" / "weights.hdf5", "r+") as file:
        del file["layer_0/weight_0"]
        file.create_dataset("layer_0/weight_0", **array)
    assert problems_of(task) == [f"model_0/weights.hdf5 {problem}."]


def test_initial_weights_must_be_finite_too(tmp_path):
    task = write_task(tmp_path, flat=True, axes=(1,)) / "task_a"
    write_weights(task / "model_0/weights_init.hdf5", [[np.ones((4, 3)), np.full(3, np.nan)]])
    assert problems_of(task) == ["model_0/weights_init.hdf5 holds weights that are not finite."]


def test_a_name_that_is_no_text_is_spelt_out(tmp_path):
    task = write_task(tmp_path, flat=True, axes=(1,)) / "task_a"
    shutil.copytree(task / "model_0", task / os.fsdecode(b"model_\xff"))
    assert problems_of(task) == [r"model_configs.json does not list model_\udcff."]


def test_a_config_that_is_nested_too_deeply_is_refused(tmp_path):
    layer = '{"layer_name": "Dense", "units": ' + "[" * 700 + "]" * 700 + "}"
    (tmp_path / "c.json").write_text(f'{{"input_shape": [1], "model_config": [{layer}]}}')
    with pytest.raises(InputError, match="nested too deeply"):
        read_architecture(tmp_path / "c.json")
