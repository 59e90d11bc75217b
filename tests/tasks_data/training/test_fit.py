"""What the settings of training do."""

import numpy as np
import pytest
import tensorflow as tf

from tasks_data.training.datasets import load_split
from tasks_data.training.epochs import learning_rate
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters
from tasks_data.training.tensorflow import fit
from tasks_data.training.tensorflow.steps import augment
from tests.starting_kit.networks import softmax


def recipe(stop=(1e-9, 3), **fixed):
    return Recipe(
        name="a",
        data={"dataset": "digits", "train_size": 50, "test_size": 20},
        family="mlp",
        axes={"width": [4, 5], "depth": [1, 2], "dropout": [0, 0.1]},
        fixed=fixed,
        stop=dict(zip(("training_loss", "max_epochs"), stop, strict=True)),
    )


def test_it_is_gradient_descent_with_momentum_decay_and_a_schedule(monkeypatch):
    monkeypatch.setattr(fit, "_MAX_ACTIVATIONS", 1000)  # The loss takes several batches.
    settings = {"optimizer": "sgd", "momentum": 0.5, "learning_rate": 0.2, "weight_decay": 0.1}
    made = recipe(**settings, schedule="step", decay_epochs=[2], decay_factor=0.1)
    split = load_split(made.data)
    content, metrics = fit.fit_model(made, 0, split)

    x, y = split.train.inputs.reshape(50, -1), np.eye(10)[split.train.labels]
    weights = [w.astype(float) for layer in content.initial_weights for w in layer]
    velocities = [0] * 4

    def forward():
        hidden = np.maximum(x @ weights[0] + weights[1], 0)
        return hidden, softmax(hidden @ weights[2] + weights[3])

    for rate in (0.2, 0.2, 0.02):
        hidden, p = forward()
        above = (p - y) / 50
        below = above @ weights[2].T * (hidden > 0)
        for i, gradient in enumerate([x.T @ below, below.sum(0), hidden.T @ above, above.sum(0)]):
            velocities[i] = 0.5 * velocities[i] - rate * (gradient + 0.1 * weights[i])
            weights[i] = weights[i] + velocities[i]
    for found, expected in zip([w for la in content.weights for w in la], weights, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert metrics["train_loss"] == pytest.approx(-np.log(forward()[1][y == 1]).mean())


def test_it_stops_at_the_first_epoch_below_the_threshold():
    made, losses = (
        recipe((2, 100), optimizer="rmsprop", learning_rate=0.01, augmentation="crop"),
        [],
    )
    _, metrics = fit.fit_model(made, 0, load_split(made.data), (), lambda _, x: losses.append(x))
    assert min(losses[:-1]) > 2 >= losses[-1] == metrics["train_loss"]
    assert metrics["epochs"] == len(losses)


def test_more_epochs_leave_the_schedule_as_it_was():
    made = recipe((1e-9, 3), schedule="cosine")
    plain, longer = [], []
    for losses, most in ((plain, None), (longer, 5)):
        fit.fit_model(
            made, 0, load_split(made.data), (), lambda _, x, to=losses: to.append(x), most
        )
    assert (longer[:3], len(longer)) == (plain, 5)
    assert learning_rate(made.fixed, 4, 3) == learning_rate(made.fixed, 2, 3) > 0


def test_the_schedules():
    def rates(schedule):
        point = Hyperparameters(learning_rate=1, schedule=schedule)
        return [learning_rate(point, done, 12) for done in (0, 2, 4, 6, 11)]

    assert rates("constant") == [1] * 5
    assert rates("step") == pytest.approx([1, 1, 0.2, 0.04, 0.008])
    assert rates("cosine") == pytest.approx([1, 0.933, 0.75, 0.5, 0.017], abs=1e-3)


def test_each_image_gets_a_flip_and_a_shift_of_its_own():
    tf.random.set_seed(0)
    image = np.arange(1, 8 * 16 + 1, dtype=np.float32).reshape(8, 16, 1)
    expected = {
        np.pad(face, [(1, 1), (2, 2), (0, 0)])[top : top + 8, left : left + 16].tobytes()
        for face in (image, image[:, ::-1])
        for top in range(3)
        for left in range(5)
    }
    found = augment(tf.constant([image] * 500), "flip_crop").numpy()
    assert {each.tobytes() for each in found} == expected
