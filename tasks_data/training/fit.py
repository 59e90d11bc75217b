"""Trains one model of a recipe. Importing this loads TensorFlow."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tasks_data.keras_model import build_model
from tasks_data.layout import CONFIG_FILE, INITIAL_WEIGHTS_FILE, WEIGHTS_FILE
from tasks_data.model_config import Architecture
from tasks_data.training.datasets import Examples, load_split
from tasks_data.training.families import FAMILIES
from tasks_data.training.recipe import Hyperparameters, Recipe
from tasks_data.weights import write_weights


def train_model(recipe: Recipe, number: int, folder: Path) -> dict[str, float]:
    """Writes the model's files into `folder`, and returns its metrics."""
    point, split = recipe.grid()[number], load_split(recipe.data)
    keras.backend.clear_session()
    keras.utils.set_random_seed(int(np.random.default_rng([recipe.seed, number]).integers(2**31)))
    config = {
        "input_shape": split.train.inputs.shape[1:],
        "model_config": FAMILIES[recipe.family](point, split.classes),
    }
    model = build_model(Architecture.model_validate(config))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_text(json.dumps(config, indent=1))
    _save(model, folder / INITIAL_WEIGHTS_FILE)
    run_epoch = _epoch(model, point, split.train)
    epochs, loss = 0, np.inf
    while epochs < recipe.stop.max_epochs and loss > recipe.stop.training_loss:
        epochs, loss = epochs + 1, float(run_epoch())
    _save(model, folder / WEIGHTS_FILE)
    return {
        "train_acc": _accuracy(model, split.train),
        "test_acc": _accuracy(model, split.test),
        "train_loss": loss,
        "epochs": epochs,
    }


def _epoch(model: Any, point: Hyperparameters, train: Examples) -> Callable[[], Any]:
    """One graph for a whole epoch; it returns the loss on the training set, without dropout."""
    optimizer = keras.optimizers.legacy.Adam(point.learning_rate)
    inputs, labels = tf.constant(train.inputs), tf.constant(train.labels)
    size = min(point.batch_size, len(train.labels))
    weights = model.trainable_weights
    optimizer._create_all_weights(weights)  # or the graph would be traced twice

    def mean_loss(x: Any, y: Any, training: bool) -> Any:
        logits = model(x, training=training)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))

    def step(index: Any, batches: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            batch = batches[index]
            loss = mean_loss(tf.gather(inputs, batch), tf.gather(labels, batch), training=True)
        gradients = zip(tape.gradient(loss, weights), weights, strict=True)
        optimizer.apply_gradients([(g + point.weight_decay * w, w) for g, w in gradients])
        return index + 1, batches

    def run() -> Any:
        steps = len(train.labels) // size
        order = tf.random.shuffle(tf.range(len(train.labels)))
        batches = tf.reshape(order[: steps * size], [steps, size])
        tf.while_loop(lambda index, _: index < steps, step, (0, batches), parallel_iterations=1)
        return mean_loss(inputs, labels, training=False)

    return tf.function(run, autograph=False)


def _accuracy(model: Any, examples: Examples) -> float:
    return float(np.mean(np.argmax(model(examples.inputs), axis=1) == examples.labels))


def _save(model: Any, path: Path) -> None:
    write_weights(path, [layer.get_weights() for layer in model.layers])
