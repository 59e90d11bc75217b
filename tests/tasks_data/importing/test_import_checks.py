"""An import measures its models, and refuses a table or data that does not fit them."""

import json
from functools import cache

import numpy as np
import pytest
import tf_keras as keras
from click.testing import CliRunner
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from pgdl.task import task
from tasks_data.base.errors import InputError
from tasks_data.importing import import_task
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.shards import read_examples
from tasks_data.tensorflow.model import load_model
from tests.starting_kit.networks import softmax

layers = keras.layers
PIXELS, DIGITS = load_digits(return_X_y=True)
SORTED = np.argsort(DIGITS[:600], kind="stable")
TRAIN = (PIXELS[SORTED] / 16).astype(np.float32), DIGITS[SORTED]
TEST = (PIXELS[600:] / 16).astype(np.float32), DIGITS[600:]


@cache
def fitted(strength, has_bias):
    return LogisticRegression(C=strength, fit_intercept=has_bias, max_iter=500).fit(*TRAIN)


def rows(strengths=(0.1, 3), has_bias=True, took=1, head=lambda: [layers.Softmax()]):
    """Linear models that were trained on the inputs times `took`, with their true accuracies."""
    found = []
    for strength in strengths:
        fit = fitted(strength, has_bias)
        model = keras.Sequential([keras.Input([64]), layers.Dense(10), *head()])
        model.set_weights([fit.coef_.T / took, fit.intercept_])
        accuracies = {"train_acc": fit.score(*TRAIN), "test_acc": fit.score(*TEST)}
        found.append({"model": model, "strength": strength, **accuracies})
    return found


def run_import(table, out, factor=1, has_test=True):
    train, test = ((x * factor, y) for x, y in (TRAIN, TEST))
    return import_task(table, out, name="a", train=train, test=test if has_test else None)


def stored(out):
    reference = json.loads((out / "reference_data/a/model_configs.json").read_text())
    return [entry["metrics"] for entry in reference.values()]


@pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
def test_the_command_stores_what_it_measures_and_prints_the_differences(tmp_path):
    table, lines = rows(), ["model,strength,loss,train_acc,test_acc"]
    for n, row in enumerate(table):
        row["model"].save(tmp_path / f"{n}.keras")
        lines.append(f"{n}.keras,{n},0.{n},{row['train_acc'] - 0.2},{row['test_acc'] + 0.009}")
    (tmp_path / "a.csv").write_text("\n".join(lines))
    np.savez(tmp_path / "d.npz", x_train=TRAIN[0], y_train=TRAIN[1], x_test=TEST[0], y_test=TEST[1])
    arguments = ["import", tmp_path / "a.csv", "--data", tmp_path / "d.npz", "--out", tmp_path]
    text = CliRunner().invoke(task, list(map(str, arguments)), catch_exceptions=False).stdout
    assert stored(tmp_path) == [{k: row[k] for k in ("train_acc", "test_acc")} for row in table]
    assert text.startswith("Axes: strength (0, 1).\n")
    assert text.count("of the shape (64,), which range from 0 to 1.") == 2
    differences = [line.split()[3::3] for line in text.splitlines() if line.startswith("model_")]
    assert differences == [["+20.00", "-0.90"]] * 2


@pytest.mark.parametrize("error", [-0.011, 0.011])
def test_a_test_acc_that_is_off_by_over_a_point_is_refused(tmp_path, error, capsys):
    table = rows()
    table[1]["test_acc"] += error
    with pytest.raises(InputError, match=r"^Row 1: it gets .* of the test examples right"):
        run_import(table, tmp_path)
    assert list(tmp_path.iterdir()) == []
    run_import(table, tmp_path, has_test=False)
    assert stored(tmp_path)[1]["test_acc"] == table[1]["test_acc"]
    assert "taken from the table unchecked" in capsys.readouterr().out


def test_sorted_data_is_shuffled_the_same_way_each_time(tmp_path):
    folders = [run_import(rows([3]), tmp_path / out) for out in "ab"]
    first, second = (folder / "dataset_1/train/shard_0.tfrecord" for folder in folders)
    assert first.read_bytes() == second.read_bytes()
    examples = [(x.tobytes(), y) for x, y in read_examples([first])]
    assert len({label for _, label in examples[:32]}) >= 8
    assert sorted(examples) == sorted((x.tobytes(), y) for x, y in zip(*TRAIN, strict=True))


@pytest.mark.parametrize(
    ("models", "factor", "has_test", "message"),
    [
        ({}, 255, True, "divided by 255: the models then give the table's train_acc and test_acc"),
        ({"took": 255}, 1, False, "multiplied by 255: the models then give the table's train_acc"),
        # Without biases, the accuracies are the same at any scale.
        ({"has_bias": False, "strengths": [0.1]}, 255, True, "divided by 255: .* training loss"),
        ({"has_bias": False, "strengths": [100]}, 255, False, "divided by 255: .* logits .* apart"),
        ({"has_bias": False, "took": 255}, 1, True, "multiplied by 255: .* training loss"),
    ],
)
def test_inputs_at_another_scale_are_refused(tmp_path, models, factor, has_test, message):
    with pytest.raises(InputError, match=message):
        run_import(rows(**models), tmp_path, factor, has_test)
    run_import(rows(**models), tmp_path, 256 - factor, has_test)


def test_a_logged_loss_decides_what_the_models_alone_cannot(tmp_path):
    """This model is so timid that it looks as if its inputs were too small."""
    (row,) = rows([3], has_bias=False, took=255)
    loss = log_loss(TRAIN[1], softmax(fitted(3, False).decision_function(TRAIN[0]) / 255))
    run_import([row | {"train_loss": loss}], tmp_path / "a")
    with pytest.raises(InputError, match=r"divided by 255: the models then give .* train_loss"):
        run_import([row | {"train_loss": loss}], tmp_path / "b", 255)


def test_a_batch_normalization_remembers_the_scale(tmp_path):
    model = keras.Sequential([keras.Input([64]), layers.BatchNormalization(), layers.Dense(10)])
    model.layers[0].moving_variance.assign(TRAIN[0].var(axis=0))
    table = [{"model": model, "train_acc": 0, "test_acc": 0}]
    with pytest.raises(InputError, match=r"normalization gets 6.5e\+04 times the variance"):
        run_import(table, tmp_path, 255, has_test=False)


def test_a_test_set_at_another_scale_than_the_training_set_is_refused(tmp_path):
    with pytest.raises(InputError, match="The two sets differ in scale"):
        import_task(rows(), tmp_path, name="a", train=TRAIN, test=(255 * TEST[0], TEST[1]))


@pytest.mark.parametrize(
    "head",
    [
        lambda: [layers.Activation("sigmoid")],
        lambda: [layers.Activation("log_softmax")],
        lambda: [layers.Activation("sigmoid"), layers.Dropout(0.1), layers.Flatten()],
        lambda: [layers.Activation("softmax"), layers.Softmax()],
    ],
)
def test_a_head_is_dropped(tmp_path, head):
    folder = run_import(rows([3], head=head), tmp_path)
    logits = load_model(ModelFiles.in_folder(folder / "model_0"))(TEST[0])
    np.testing.assert_allclose(logits, fitted(3, True).decision_function(TEST[0]), atol=1e-4)


def test_a_softmax_that_cannot_be_dropped_is_refused(tmp_path):
    def averaged():
        return [layers.Softmax(), layers.Reshape([1, 10]), layers.GlobalAveragePooling1D()]

    with pytest.raises(InputError, match="Row 0: it gives probabilities"):
        run_import(rows([3], head=averaged), tmp_path)


def test_logits_that_happen_to_sum_to_one_are_no_probabilities(tmp_path):
    model = keras.Sequential([keras.Input([2]), layers.Dense(2, kernel_initializer="identity")])
    table = [{"model": model, "train_acc": 0.95, "test_acc": 0.9}]
    import_task(table, tmp_path, name="a", train=(np.eye(2), np.arange(2)))
    assert stored(tmp_path) == [{"train_acc": 1, "test_acc": 0.9}]


def test_one_sigmoid_becomes_two_logits_with_the_same_probabilities(tmp_path):
    inputs, is_odd = TRAIN[0], TRAIN[1] % 2 == 1
    fit = LogisticRegression().fit(inputs, is_odd)
    theirs = keras.Sequential([keras.Input([64]), layers.Dense(1, "sigmoid")])
    theirs.set_weights([fit.coef_.T, fit.intercept_])
    table = [{"model": theirs, "initial_model": theirs, "train_acc": 0.9, "test_acc": 0.8}]
    folder = import_task(table, tmp_path, name="a", train=(inputs, is_odd))
    ours = load_model(ModelFiles.in_folder(folder / "model_0"))
    np.testing.assert_allclose(softmax(ours(inputs).numpy())[:, 1:], theirs(inputs), atol=1e-5)
    np.testing.assert_equal(ours.initial_weights, ours.get_weights())
    assert stored(tmp_path)[0]["train_acc"] == fit.score(inputs, is_odd)
