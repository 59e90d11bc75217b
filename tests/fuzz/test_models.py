"""Whatever describes a model, Keras builds it or the problem is named."""

import json
from functools import cache

import h5py
import numpy as np
import pytest
import tf_keras as keras

from tasks_data.importing.keras.rebuilding import rebuild
from tasks_data.importing.runs import Run
from tasks_data.storage.layout import ModelFiles
from tasks_data.tensorflow.model import load_model
from tests.fuzz.mutations import damaged, fuzz, mutated_document, mutated_json, zipped
from tests.support.tasks import write_model

CONVOLUTION = {"filters": 2, "kernel_size": [1], "strides": 1, "groups": 1, "dtype": "float32"}
LAYERS = [
    {"layer_name": "Conv1D", "name": "a", "activation": "relu", **CONVOLUTION},
    {"layer_name": "Dropout", "name": "b", "rate": 0.5},
    {"layer_name": "Concatenate", "inputs": ["a", "b"], "axis": -1},
]
KERNEL, BIAS = np.ones((1, 2, 2), np.float32), np.ones(2, np.float32)


def a_config_to_build(rng, folder):
    layers = mutated_document(LAYERS[: rng.choice([2, 3])], rng)
    write_model(folder, [3, 2], layers, [[KERNEL, BIAS]])
    assert len(load_model(ModelFiles.in_folder(folder)).weights) == 2


@cache
def description():
    inputs = keras.Input([2], name="x")
    return json.loads(keras.Model(inputs, keras.layers.Dense(2, name="d")(inputs)).to_json())


def a_model_to_import(rng, folder):
    path, is_damaged = folder / "model", rng.random() < 0.3
    with h5py.File(path, "w") as file:
        file["layers/dense/vars/0"], file["layers/dense/vars/1"] = KERNEL[0], BIAS
    config = json.dumps(description()) if is_damaged else mutated_json(description(), rng)
    data = zipped({"config.json": config, "model.weights.h5": path.read_bytes()})
    path.write_bytes(damaged(data, rng) if is_damaged else data)
    rebuild(Run("Row 0", path, None, {}, {"train_acc": 0}), KERNEL[0], np.arange(2))


@pytest.mark.parametrize(("attempt", "times"), [(a_config_to_build, 100), (a_model_to_import, 100)])
def test_only_our_errors_come_out(attempt, times, tmp_path):
    fuzz(attempt, times, tmp_path)
