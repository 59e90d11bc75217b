"""Trains one model of a recipe. Importing this loads TensorFlow."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf
import tf_keras as keras

from tasks_data.models.model_config import Architecture
from tasks_data.storage.writing import ModelContent
from tasks_data.tensorflow.model import build_model
from tasks_data.training.datasets import Examples, Split
from tasks_data.training.epochs import model_seed, run_epochs
from tasks_data.training.families import model_config
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters
from tasks_data.training.tensorflow.steps import augment, make_optimizer

_MAX_ACTIVATIONS = 2**24


def fit_model(
    recipe: Recipe,
    number: int,
    split: Split,
    salt: tuple[int, ...] = (),
    on_epoch: Callable[[int, float], None] = lambda epoch, loss: None,
    max_epochs: int | None = None,
) -> tuple[ModelContent, dict[str, float]]:
    """Trains model `number` of the recipe, and returns its content and its metrics."""
    point = recipe.grid()[number]
    keras.backend.clear_session()
    keras.utils.set_random_seed(model_seed(recipe, number, salt))
    config = model_config(recipe.family, point, split.input_shape, split.classes, split.vocabulary)
    model = build_model(Architecture.model_validate(config))
    initial = [layer.get_weights() for layer in model.layers]
    optimizer, evaluate = make_optimizer(point), _evaluation(model)
    run_epoch = _epoch(model, optimizer, point, split.train)

    def train_epoch(rate: float) -> None:
        optimizer.learning_rate = rate
        run_epoch()

    on_train, on_test = (partial(evaluate, part) for part in (split.train, split.test))
    metrics = run_epochs(point, recipe.stop, train_epoch, on_train, on_test, on_epoch, max_epochs)
    return ModelContent(config, [layer.get_weights() for layer in model.layers], initial), metrics


def _epoch(
    model: Any, optimizer: Any, point: Hyperparameters, train: Examples
) -> Callable[[], Any]:
    """A function that trains one epoch as one graph. It skips the last, incomplete batch."""
    inputs, labels = tf.constant(train.inputs), tf.constant(train.labels)
    size = min(point.batch_size, len(train.labels))
    weights = model.trainable_weights
    optimizer._create_all_weights(weights)  # or the graph would be traced twice

    def step(index: Any, batches: Any) -> tuple[Any, Any]:
        batch = batches[index]
        x, y = augment(tf.gather(inputs, batch), point.augmentation), tf.gather(labels, batch)
        with tf.GradientTape() as tape:
            loss = _mean_loss(model(x, training=True), y)
        gradients = zip(map(_dense, tape.gradient(loss, weights)), weights, strict=True)
        optimizer.apply_gradients([(g + point.weight_decay * w, w) for g, w in gradients])
        return index + 1, batches

    def run() -> Any:
        steps = len(train.labels) // size
        order = tf.random.shuffle(tf.range(len(train.labels)))
        batches = tf.reshape(order[: steps * size], [steps, size])
        return tf.while_loop(lambda i, _: i < steps, step, (0, batches), parallel_iterations=1)[0]

    return tf.function(run, autograph=False)


def _evaluation(model: Any) -> Callable[[Examples], tuple[float, float]]:
    """A function for the loss and accuracy, without dropout or augmentation, in bounded memory."""
    activations = sum(math.prod(layer.output.shape[1:]) for layer in model.layers)
    size = max(1, _MAX_ACTIVATIONS // activations)
    signature = [model.input.type_spec, tf.TensorSpec([None], tf.int32)]

    def run(x: Any, y: Any) -> tuple[Any, Any]:
        logits = model(x, training=False)
        return _mean_loss(logits, y), tf.argmax(logits, 1, tf.int32) == y

    on_batch = tf.function(run, signature, autograph=False)

    def evaluate(examples: Examples) -> tuple[float, float]:
        count, loss, right = len(examples.labels), 0.0, 0
        for start in range(0, count, size):
            mean, is_right = on_batch(*(array[start : start + size] for array in examples))
            loss += float(mean) * len(is_right)
            right += int(is_right.numpy().sum())
        return loss / count, right / count

    return evaluate


def _mean_loss(logits: Any, labels: Any) -> Any:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def _dense(gradient: Any) -> Any:
    """Makes an embedding's sparse gradient dense, and leaves any other as it is."""
    if isinstance(gradient, tf.IndexedSlices):
        return tf.math.unsorted_segment_sum(
            gradient.values, gradient.indices, gradient.dense_shape[0]
        )
    return gradient
