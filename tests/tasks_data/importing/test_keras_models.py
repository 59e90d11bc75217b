"""Attention, recurrent layers, nested models, operators and binary heads keep their logits."""

from types import SimpleNamespace

import keras as keras_3
import numpy as np
import pytest
import tf_keras as keras_2
from pydantic import ValidationError

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.rebuilding import rebuild
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import torch_obstacles
from tasks_data.storage.layout import ModelFiles
from tasks_data.tensorflow.model import load_model
from tests.starting_kit.networks import softmax
from tests.tasks_data.importing.keras_models import IDS, IMAGES, MODELS, built, chained, embedded

pytestmark = [
    pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5"),
    pytest.mark.filterwarnings("ignore:__array__ implementation"),
    pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask"),
]
both_versions = pytest.mark.parametrize("keras", [keras_2, keras_3], ids=["keras 2", "keras 3"])
QUICK = ("transformer_with_operators", "nested_and_partly_frozen")


def imported(model, inputs, folder, classes=3):
    """The model as a submission gets it."""
    run = SimpleNamespace(model=model, initial_model=model)
    content, _ = rebuild(run, inputs, np.arange(classes))
    assert torch_obstacles(Architecture.model_validate(content.config)) == []
    content.write(folder / "model_0")
    return load_model(ModelFiles.in_folder(folder / "model_0"))


@both_versions
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in MODELS]
)
def test_a_saved_model_keeps_its_logits(tmp_path, keras, name):
    original, inputs = built(name, keras)
    expected = original(inputs, training=False)
    for path in (tmp_path / "m.keras", tmp_path / "m.h5"):
        original.save(str(path))
        np.testing.assert_allclose(imported(path, inputs, tmp_path)(inputs), expected, atol=2e-5)


HEADS = {
    "a sigmoid that is sliced": lambda k, x: k.Dense(1, "sigmoid")(k.Flatten()(x))[:, 0],
    "a pooled logit": lambda k, x: chained(
        x, k.Conv2D(1, 1), k.GlobalAveragePooling2D(), k.Activation("sigmoid"), k.Dropout(0.1)
    ),
}


@pytest.mark.parametrize("head", HEADS)
def test_a_binary_head_becomes_two_logits_with_the_same_probability(tmp_path, head):
    start = keras_2.Input(IMAGES.shape[1:])
    original = keras_2.Model(start, HEADS[head](keras_2.layers, start))
    ours = imported(original, IMAGES, tmp_path, classes=2)
    found = softmax(ours(IMAGES).numpy())[:, 1]
    np.testing.assert_allclose(found, np.ravel(original(IMAGES)), atol=1e-6)
    np.testing.assert_equal(ours.initial_weights, ours.get_weights())


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (lambda k, x: k.Dense(2, "softmax")(x[:, 0])[:, 1:], "it gives probabilities"),
        (lambda k, x: k.Dense(1, "sigmoid")(x[:, 0]) * 0.98 + 0.01, "it gives probabilities"),
        (lambda k, x: keras_3.ops.maximum(k.Dense(2, "softmax")(x[:, 0]), 1e-7), "probabilities"),
        (lambda k, x: k.Rescaling(0.9)(k.Dense(1, "sigmoid")(x[:, 0])), "it gives probabilities"),
        (lambda k, x: k.Dense(1, "relu")(x[:, 0]), "its only output is no logit"),
        (lambda k, x: k.LSTM(2, return_state=True)(x)[2], "uses a second output"),
        (lambda k, x: k.GRU(2)(k.Rescaling(2)(x)), "gets a mask that a task cannot pass"),
        (lambda k, x: k.Multiply()([x, x]), "uses otherwise in Keras 3"),
        (lambda k, x: k.GRU(4)(x, initial_state=x[:, 0]), "is called with initial_state="),
        (lambda k, x: x[:, 0] - keras_3.ops.mean(x[:, 0]), "needs an axis, and not the batch's"),
    ],
)
def test_what_would_change_the_logits_is_refused_with_its_cause(tmp_path, rest, message):
    start = keras_3.Input([5], dtype="int32")
    model = keras_3.Model(start, rest(keras_3.layers, embedded(keras_3.layers, start)))
    with pytest.raises(InputError, match=message):
        imported(model, IDS, tmp_path, classes=2)


@pytest.mark.parametrize(
    "entry",
    [
        {"layer_name": "Bidirectional", "layer": {"class_name": "Lambda", "config": {}}},
        {
            "layer_name": "Bidirectional",
            "layer": {"class_name": "GRU", "config": {"recurrent_activation": "os.system"}},
        },
        {"layer_name": "Operator", "function": "io.write_file"},
    ],
)
def test_a_wrapper_or_an_operator_cannot_name_code(entry):
    with pytest.raises(ValidationError, match="names Python code"):
        Architecture.model_validate({"input_shape": [2, 2], "model_config": [entry]})
