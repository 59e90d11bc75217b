"""A researcher's own models become a task."""

import json

import keras as keras_3
import numpy as np
import pytest
import tf_keras as keras_2

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.importing import import_task
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks
from tasks_data.tensorflow.model import load_model
from tests.starting_kit.networks import softmax

pytestmark = [
    pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5"),
    pytest.mark.filterwarnings("ignore:__array__ implementation"),  # Keras 3, as it saves
]

IMAGES = np.random.default_rng(0).normal(size=(9, 4, 4, 2)).astype(np.float32)
LABELS = np.arange(9) % 3


def residual(keras):
    layers, inputs = keras.layers, keras.Input([4, 4, 2])
    shortcut = layers.Conv2D(2, 1, kernel_regularizer="l2")(inputs)
    branch = layers.LeakyReLU(0.1)(layers.BatchNormalization()(layers.Conv2D(2, 1)(inputs)))
    pooled = layers.GlobalAveragePooling2D()(layers.Add()([shortcut, layers.Dropout(0.5)(branch)]))
    model = keras.Model(inputs, layers.Dense(3, "softmax")(layers.LayerNormalization()(pooled)))
    rng = np.random.default_rng(0)
    model.set_weights([rng.uniform(0.1, 1, w.shape) for w in model.get_weights()])
    return model


def row(model, **others):
    return {"model": model, "train_acc": 0, "test_acc": 0} | others


def test_models_and_files_of_keras_2_and_3_keep_their_outputs(tmp_path):
    lines, models, rows = ["model,version,kept_as,train_acc,test_acc"], [], []
    for version, keras in ((2, keras_2), (3, keras_3)):
        model = residual(keras)
        rows.append(row(model, version=version, initial_model=model))
        for kind in ("h5", "keras"):
            model.save(str(tmp_path / f"{version}.{kind}"))
            lines.append(f"{version}.{kind},{version},{kind},0.1,0.0{len(models)}")
            models.append(model)
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    import_task(tmp_path / "runs.csv", tmp_path / "out", name="files", train=(IMAGES, LABELS))
    right = [np.mean(np.argmax(model(IMAGES), axis=1) == LABELS) for model in models]
    rows = [each | {"test_acc": right[2 * n]} for n, each in enumerate(rows)]
    import_task(rows, tmp_path / "out", name="live", train=(IMAGES, LABELS), test=(IMAGES, LABELS))

    with open_tasks(tmp_path / "out") as (files, live):
        assert (check_task(files), check_task(live)) == ([], [])
        reference = read_reference(files.reference)
        assert reference.gaps == pytest.approx(np.subtract(right, [0, 0.01, 0.02, 0.03]))
        assert [axis.values for axis in reference.axes.values()] == [(2, 3), ("h5", "keras")]
        imported = [*files.models.values(), *live.models.values()]
        for ours, theirs in zip(imported, models + models[::2], strict=True):
            model = load_model(ours)
            np.testing.assert_allclose(softmax(model(IMAGES).numpy()), theirs(IMAGES), atol=1e-5)
            assert "regularizer" not in ours.config.read_text()
        np.testing.assert_equal(model.initial_weights, model.get_weights())


def test_a_chain_of_layers_takes_the_form_of_2020_and_token_ids_stay_integers(tmp_path):
    layers, ids = keras_2.layers, np.arange(18).reshape(9, 2)
    theirs = keras_2.Sequential(
        [layers.Embedding(18, 3), layers.GlobalAveragePooling1D(), layers.Softmax()]
    )
    folder = import_task([row(theirs)], tmp_path, name="a", train=(ids, LABELS))
    config = json.loads((folder / "model_0" / "config.json").read_text())
    assert (config["input_shape"], config["input_dtype"]) == ([2], "int32")
    assert ["inputs" in layer for layer in config["model_config"]] == [False, False]
    with pytest.raises(InputError, match="holds a task a already"):
        import_task([row(theirs)], tmp_path, name="a", train=(ids, LABELS))


def doubled(x):
    return 2 * x


def used_twice(x):
    layer = keras_2.layers.Dense(2)
    return layer(layer(x))


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        (lambda x: x % 2, r"operation .*mod\) is not among the tensor operations"),
        (lambda x: x[:1], "picks from the batch's axis"),
        (lambda x: keras_2.layers.RandomCrop(2, 2)(x), "also crops outside of training"),
        (
            lambda x: keras_2.layers.TimeDistributed(keras_2.layers.ReLU())(x),
            "is not among the layers",
        ),
        (
            lambda x: type("ReLU", (keras_2.layers.ReLU,), {"__module__": "mine"})()(x),
            "is a custom layer from mine",
        ),
        (lambda x: keras_2.layers.Dense(2, doubled)(x), "activation names Python code"),
        (lambda x: keras_2.layers.Dropout(0.5)(x, training=True), "called with training="),
        (used_twice, "is used twice"),
        (lambda x: keras_2.layers.MaxPool2D(4)(x), "not one for each of 3 classes"),
        (lambda x: x, "of the training examples right, and its train_acc is 100.00%"),
    ],
)
def test_a_model_that_cannot_be_held_is_named_and_nothing_is_written(tmp_path, middle, message):
    inputs = keras_2.Input([4, 4, 2])
    model = keras_2.Model(inputs, keras_2.layers.Flatten()(middle(inputs)))
    with pytest.raises(InputError, match=f"Row 0: .*{message}"):
        import_task([row(model, train_acc=1)], tmp_path, name="a", train=(IMAGES, LABELS))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["h5", "keras"])
def test_code_in_a_file_is_never_run(tmp_path, kind):
    mark = tmp_path / "ran"

    def marking(x, mark):
        open(mark, "w").close()  # noqa: PTH123
        return x

    layer = keras_2.layers.Lambda(marking, arguments={"mark": str(mark)}, input_shape=[4, 4, 2])
    keras_2.Sequential([layer]).save(str(tmp_path / f"m.{kind}"))
    mark.unlink()
    with pytest.raises(InputError, match=r"\(Lambda\) holds Python code"):
        import_task([row(tmp_path / f"m.{kind}")], tmp_path, name="a", train=(IMAGES, LABELS))
    assert not mark.exists()
