import json
import shutil

import numpy as np
import pytest

from tasks_data.check import check_task
from tasks_data.errors import InputError
from tasks_data.layout import open_tasks
from tasks_data.model_config import read_architecture
from tasks_data.weights import write_weights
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
    reference = json.loads((task / "model_configs.json").read_text())
    reference["7"] = reference["6"]
    (task / "model_configs.json").write_text(json.dumps(reference))
    with open_tasks(task) as (opened,):
        problems = check_task(opened)
    beginnings = [
        "model_0/config.json is not valid JSON",
        "model_1/weights.hdf5 is missing",
        "model_2/weights.hdf5 is not a Keras 2 weights file",
        "model_3/weights_init.hdf5 has other shapes",
        "model_4/config.json: input_shape is (5,), but the data's is (4,)",
        "model_configs.json lists models that have no folder: model_5",
        "model_configs.json gives the same hyperparameters to model_6, model_7",
        "model_configs.json has models on only 7 of its grid's 8 points",
    ]
    assert [p[: len(b)] for p, b in zip(problems, beginnings, strict=True)] == beginnings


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
