"""Models that `pgdl task import` takes from Keras 2 and 3 run in PyTorch."""

import keras as keras_3
import numpy as np
import pytest
import tf_keras as keras_2

from tasks_data.importing import import_task
from tasks_data.importing.keras.conversion import convert
from tasks_data.importing.keras.saved import read_saved
from tasks_data.storage.layout import open_tasks
from tests.tasks_data.importing.keras_models import MODELS, built, chained
from tests.tasks_data.torch.comparison import (
    as_input,
    assert_close,
    assert_same_network,
    load_model,
    random_batch,
)
from tests.tasks_data.torch.configs import VOCABULARY, config, random_weights

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:__array__ implementation"),
]


def on_images(keras):
    k, inputs = keras.layers, keras.Input([6, 6, 2])
    stem = chained(inputs, k.Rescaling(0.5), k.ZeroPadding2D(), k.Conv2D(4, 3, activation="gelu"))
    x = chained(
        stem,
        *(k.BatchNormalization(), k.ReLU(6), k.DepthwiseConv2D(2, padding="same"), k.PReLU()),
        *(k.MaxPooling2D(), k.Conv2DTranspose(4, 2, 2), k.GroupNormalization(2), k.ELU()),
        *(k.AveragePooling2D(2), k.UpSampling2D(), k.SeparableConv2D(4, 3, padding="same")),
        *(k.SpatialDropout2D(0.1), k.LeakyReLU(), k.GaussianNoise(0.1), k.Softmax()),
    )
    merges = (k.Add(), k.Subtract(), k.Multiply(), k.Average(), k.Maximum(), k.Minimum())
    x = k.Concatenate()([merge([x, stem]) for merge in merges])
    x = chained(x, k.Cropping2D(1), k.Permute([2, 1, 3]), k.LayerNormalization(), k.Flatten())
    return keras.Model(inputs, chained(x, k.Dropout(0.1), k.Dense(3), k.Activation("tanh")))


def on_text(keras):
    k, inputs = keras.layers, keras.Input([8], dtype="int32")
    x = chained(
        inputs,
        *(k.Embedding(VOCABULARY, 4), k.SpatialDropout1D(0.1), k.Conv1D(4, 2, padding="causal")),
        *(k.MaxPooling1D(), k.UpSampling1D(), k.Cropping1D(), k.SeparableConv1D(4, 2)),
        *(k.GaussianDropout(0.1), k.GlobalMaxPooling1D(), k.Reshape([2, 2])),
        *(k.GlobalAveragePooling1D(), k.Dense(3)),
    )
    return keras.Model(inputs, x)


@pytest.mark.parametrize("keras", [keras_2, keras_3], ids=["keras 2", "keras 3"])
@pytest.mark.parametrize("build", [on_images, on_text])
def test_an_imported_model_keeps_its_outputs(tmp_path, keras, build):
    original = build(keras)
    original.set_weights(random_weights([(w.name, tuple(w.shape)) for w in original.weights]))
    dtype = "int32" if build is on_text else "float32"
    batch = random_batch(config(original.input_shape[1:], dtype=dtype))
    rows = [{"model": original, "width": 1, "train_acc": 0, "test_acc": 0}]
    import_task(rows, tmp_path, name="imported", train=(batch, np.arange(len(batch))))
    with open_tasks(tmp_path) as (task,):
        (files,) = task.models.values()
        model = load_model(files)
    assert_close(model(as_input(model, batch)).detach(), original(batch).numpy())


@pytest.mark.parametrize("name", MODELS)
def test_imported_attention_recurrence_and_operators_agree_in_their_gradients(name):
    original, inputs = built(name, keras_2)
    assert_same_network(convert(read_saved(original), inputs.shape[1:]).config)
