"""The early-stopping callback, in `model.fit` of tf-keras and of Keras 3."""

import random

import keras as keras_3
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from starting_kit.studies.callback import OptimizationVarianceStopping
from tests.starting_kit.networks import blobs, softmax

X, Y = blobs(48, [4], 3)
both_kerases = pytest.mark.parametrize("keras", [tf_keras, keras_3], ids=["tf-keras", "Keras 3"])


def stopping(**options):
    return OptimizationVarianceStopping(X, Y, **{"batch_size": 16, "batches": 3} | options)


def regression(keras, optimizer, activation=None, **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(3, activation)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=activation is None)
    model.compile(optimizer, loss, **options)
    return model


def fit(model, epochs, *callbacks):
    return model.fit(X, Y, batch_size=16, epochs=epochs, callbacks=list(callbacks), verbose=0)


def state_after_training(keras, adam, *callbacks):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    hidden = [layers.BatchNormalization(center=False, scale=False), layers.Dropout(0.3)]
    noise = [layers.Dropout(0.2, seed=5)]
    if keras is tf_keras:  # It has two kinds of random state: in the graph, and in a variable.
        noise.append(layers.Dropout(0.2, rng_type="stateful"))
    model = keras.Sequential([keras.Input([4]), *hidden, *noise, layers.Dense(3, "softmax")])
    optimizer = adam(keras.optimizers.schedules.ExponentialDecay(0.05, 2, 0.9))
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    history = fit(model, 3, *callbacks).history
    slots = optimizer.variables() if callable(optimizer.variables) else optimizer.variables
    state = [*model.get_weights(), *(v.numpy() for v in slots), history["loss"]]
    draws = [random.random(), np.random.random(), tf.random.uniform([]), model(X, training=True)]
    return [np.asarray(part).tobytes() for part in state + draws], history


@pytest.mark.parametrize(
    ("keras", "adam"),
    [(tf_keras, tf_keras.optimizers.Adam), (keras_3, keras_3.optimizers.Adam)],
    ids=["tf-keras", "Keras 3"],
)
def test_training_is_bit_for_bit_what_it_is_without_the_callback(keras, adam):
    watched, history = state_after_training(keras, adam, stopping())
    assert len(history["optimization_variance"]) == 3
    assert min(history["optimization_variance"]) > 0
    assert watched == state_after_training(keras, adam)[0]


@both_kerases
def test_it_logs_the_variance_of_the_logits_under_the_models_own_momentum(keras):
    optimizer = keras.optimizers.SGD(0.5, momentum=0.9)
    model = regression(keras, optimizer, "softmax")
    (logged,) = fit(model, 1, stopping()).history["optimization_variance"]

    kernel, bias = model.get_weights()
    kernel_momentum, bias_momentum = (v.numpy() for v in optimizer.momentums)
    rng, logits = np.random.default_rng(0), []
    rng.permutation(48)
    for rows in (rng.choice(48, 16, replace=False) for _ in range(3)):
        errors = (softmax(X[rows] @ kernel + bias) - np.eye(3)[Y[rows]]) / 16
        stepped_kernel = kernel + 0.9 * kernel_momentum - 0.5 * X[rows].T @ errors
        logits.append(X @ stepped_kernel + bias + 0.9 * bias_momentum - 0.5 * errors.sum(axis=0))
    ratios = [np.sum((f - f.mean(axis=0)) ** 2) / np.sum(f**2) for f in np.swapaxes(logits, 0, 1)]
    assert logged == pytest.approx(np.mean(ratios), rel=1e-3)


@both_kerases
def test_it_stops_when_the_variance_rises_and_goes_back_to_the_picked_epoch(keras):
    model, weights = regression(keras, keras.optimizers.SGD()), []
    rates = [1e-2, 1e-4, 1e-2, 1e-1, 1e-6, 1e-6]
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch, _: rates[epoch])
    record = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: weights.append(model.get_weights()[0])
    )
    callback = stopping(window=1, patience=2, restore_best_weights=True)
    fit(model, 6, schedule, callback, record)
    assert (callback.picked_epoch, callback.stopped_epoch, len(weights)) == (2, 4, 4)
    np.testing.assert_array_equal(model.get_weights()[0], weights[1])
    assert not np.array_equal(weights[1], weights[3])

    fit(model, 1, callback)
    assert (callback.picked_epoch, callback.stopped_epoch) == (1, None)


@both_kerases
def test_it_takes_named_inputs_and_sample_weights(keras):
    inputs = {name: keras.Input([2], name=name) for name in "ab"}
    joined = keras.layers.Concatenate()(list(inputs.values()))
    model = keras.Model(inputs, keras.layers.Dense(1, "sigmoid")(joined))
    model.compile("sgd", "binary_crossentropy")
    x, y = {"a": np.float64(X[:, :2]), "b": X[:, 2:]}, Y % 2
    # Examples of no weight give no gradient, so all trial steps end in the same place.
    callback = OptimizationVarianceStopping(x, y, np.zeros(48), batch_size=16, batches=2)
    history = model.fit(x, y, callbacks=[callback], verbose=0).history
    assert history["optimization_variance"] == [0]


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (X[:40], {}, r"differ in their number of examples: \[40, 48\]"),
        (tf.data.Dataset.range(3), {}, "as arrays"),
        (X, {"batch_size": 48}, "would all be the same"),
        (X, {"batches": 1}, "batches must be a whole number of at least 2"),
        (X, {"patience": 2.5}, "patience must be a whole number"),
    ],
)
def test_bad_arguments_are_named(x, options, cause):
    with pytest.raises(ValueError, match=cause):
        OptimizationVarianceStopping(x, Y, **{"batch_size": 16} | options)


def distributed():
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope():
        return regression(tf_keras, "sgd")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: regression(tf_keras, "sgd", run_eagerly=True), "run_eagerly"),
        (distributed, "distribution strategy"),
        (
            lambda: regression(keras_3, keras_3.optimizers.SGD(gradient_accumulation_steps=2)),
            "gradient accumulation",
        ),
    ],
)
def test_what_it_cannot_measure_is_refused_before_the_first_step(build, cause):
    model = build()
    with pytest.raises(ValueError, match=cause):
        fit(model, 1, stopping())
    assert int(model.optimizer.iterations.numpy()) == 0
