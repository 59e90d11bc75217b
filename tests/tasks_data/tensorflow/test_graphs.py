"""Configs with skip connections and token ids."""

import json

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras

from ingestion_program.backends.tensorflow.importable.model_utils import get_jacobian
from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.models.model_config import Architecture, read_architecture
from tasks_data.storage.decoded import decoded, map_decoded
from tasks_data.storage.layout import ModelFiles, open_tasks
from tasks_data.storage.shards import write_shard
from tasks_data.tensorflow.model import build_model, load_model
from tasks_data.training.families import model_config
from tasks_data.training.settings import Hyperparameters
from tests.support.tasks import write_model, write_task


def layer(kind, **arguments):
    return {"layer_name": kind, **arguments}


def test_a_graph_takes_the_weights_that_keras_saved_and_has_the_extras_of_2020(tmp_path):
    inputs = keras.Input([3])
    short, long = keras.layers.Dense(3)(inputs), keras.layers.Dense(3, "tanh")(inputs)
    theirs = keras.Model(inputs, keras.layers.Subtract()([short, keras.layers.Dense(3)(long)]))
    theirs.save_weights(tmp_path / "weights_init.hdf5")
    initial = theirs.get_weights()
    theirs.set_weights([w + 1 for w in initial])
    theirs.save_weights(tmp_path / "weights.hdf5")
    layers = [  # Keras lists the second before the first.
        layer("Dense", units=3, name="short"),
        layer("Dense", units=3, activation="tanh", inputs=["input"]),
        layer("Dense", units=3, name="long"),
        layer("Subtract", inputs=["short", "long"]),
    ]
    (tmp_path / "config.json").write_text(json.dumps({"input_shape": [3], "model_config": layers}))

    model, x = load_model(ModelFiles.in_folder(tmp_path)), tf.constant([[0.1, -0.2, 0.3]])
    with tf.GradientTape() as tape:
        logits = model(x, tape=tape)
    np.testing.assert_equal(logits.numpy(), theirs(x).numpy())
    np.testing.assert_equal(model.initial_weights, initial)
    assert model.layers[0]._last_seen_input is x
    assert model.get_layer("short")._last_seen_input is x
    gradient = tape.gradient(logits, x)
    jacobians = get_jacobian(model, x)
    np.testing.assert_allclose(np.sum(jacobians[0], axis=1), gradient, atol=1e-4)
    np.testing.assert_equal(np.array(jacobians[4]), [[np.eye(3)], [-np.eye(3)]])


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_first_embedding_keeps_the_input_shape(dtype):
    layers = [
        layer("Embedding", input_dim=9, output_dim=2),
        layer("Flatten"),
        layer("Dense", units=3),
    ]
    model = build_model(Architecture(input_shape=[5], input_dtype=dtype, model_config=layers))
    assert (model.input_shape, model.input.dtype, len(model.layers)) == ((None, 5), dtype, 3)
    jacobians = get_jacobian(model, tf.ones((1, 5), dtype))
    assert jacobians[1].shape == (1, 3, 5, 2)


def test_the_resnet_of_width_64_and_depth_2_is_resnet_18():
    config = model_config("resnet", Hyperparameters(width=64, depth=2), (32, 32, 3), 10)
    model = build_model(Architecture.model_validate(config))
    assert sum(w.shape.num_elements() for w in model.trainable_weights) == 11_173_962


def test_a_narrow_resnet_has_no_convolution_whose_gradient_corrupts_memory():
    layers = model_config("resnet", Hyperparameters(width=4), (8, 8, 1), 2)["model_config"]
    pointwise = [entry["strides"] for entry in layers if entry.get("kernel_size") == 1]
    assert pointwise == [1, 1, 1]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([layer("Add", inputs=["input", "later"])], r"\[0\].inputs: no earlier layer is named"),
        ([layer("ReLU", name="a", inputs=["a"])], "no earlier layer is named 'a'"),
        ([layer("Add")], "Add takes several inputs"),
        ([layer("ReLU", inputs=["input", "input"])], "ReLU takes one input"),
        ([layer("ReLU", name="input", inputs=["input"])], "'input' is taken"),
        ([layer("ReLU"), layer("ELU", inputs=["input"])], r"output of model_config\[0\]"),
    ],
)
def test_a_fault_in_the_wiring_is_named(tmp_path, layers, message):
    (tmp_path / "c.json").write_text(json.dumps({"input_shape": [1], "model_config": layers}))
    with pytest.raises(InputError, match=message):
        read_architecture(tmp_path / "c.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"padding": 1}, "Keras cannot build config.json"),
        ({"filters": 2**40}, r"has the shape \(1, 2, 2\) where the model needs"),
    ],
)
def test_a_graph_that_keras_cannot_build_is_named(tmp_path, arguments, message):
    layers = [layer("Conv1D", filters=2, kernel_size=1, inputs=["input"]) | arguments]
    write_model(tmp_path, [3, 2], layers, [[np.ones((1, 2, 2), "f"), np.ones(2, "f")]])
    with pytest.raises(InputError, match=message):
        load_model(ModelFiles.in_folder(tmp_path))


def test_token_ids_stay_integers_and_must_suit_the_config(tmp_path):
    folder, ids = write_task(tmp_path, flat=True) / "task_a", np.arange(8).reshape(2, 4) + 2**24
    for part in ("train", "test"):
        write_shard(folder / "dataset_1" / part / "shard_0.tfrecord", ids, np.arange(2), "int32")
    for number in range(1, 8):
        config = model_config("text", Hyperparameters(), [4], 2, ids.max() + (number > 1))
        (folder / f"model_{number}" / "config.json").write_text(json.dumps(config, default=int))
    with open_tasks(folder) as (task,), decoded(task) as data:
        inputs, _ = map_decoded(data)
        assert (inputs.dtype, inputs.tolist()) == (np.int32, ids.tolist())
        assert [problem.text for problem in check_task(task)] == [
            "model_0/config.json: input_dtype is float32, but the data's is int32.",
            "model_1/config.json: the Embedding's input_dim is 16777223, "
            "but the data has ids from 0 to 16777223.",
        ]
