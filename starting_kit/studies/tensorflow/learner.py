"""A model that trains one epoch at a time, so that a study can look at it in between."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.passes import batches
from starting_kit.studies.experiment import Experiment
from tasks_data.base.errors import InputError
from tasks_data.tensorflow.model import build_model
from tasks_data.training.datasets import Examples


class Learner:
    """Trains with Adam on the cross-entropy. `number` varies the initial weights and batches."""

    def __init__(self, experiment: Experiment, examples: Examples, number: int = 0) -> None:
        self._rng = np.random.default_rng([experiment.seed, number])
        keras.utils.set_random_seed(int(self._rng.integers(2**31)))
        self.model = build_model(experiment.architecture)
        self.model.compile(
            keras.optimizers.legacy.Adam(experiment.point.learning_rate),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )
        # Or the step would be traced twice.
        self.model.optimizer._create_all_weights(self.model.trainable_weights)
        self.epoch = 0
        self._examples, self._batch_size = examples, experiment.point.batch_size
        inputs, labels = (tf.TensorSpec([None, *part.shape[1:]], part.dtype) for part in examples)
        self._step = _traced(self.model.train_step, (inputs, labels))
        self._logits = _traced(lambda x: self.model(x, training=False), inputs)

    @cached_property
    def dataset(self) -> tf.data.Dataset:
        """Its training examples, as a measure takes them."""
        return tf.data.Dataset.from_tensor_slices(tuple(self._examples))

    def train_until(self, epoch: int) -> None:
        """Trains up to this epoch. Each leaves out random examples that do not fill a batch."""
        inputs, labels = self._examples
        steps = len(labels) // self._batch_size
        while self.epoch < epoch:
            order = self._rng.permutation(len(labels))[: steps * self._batch_size]
            for rows in order.reshape(steps, -1):
                self._step((tf.constant(inputs[rows]), tf.constant(labels[rows])))
            self.epoch += 1

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        parts = [self._logits(tf.constant(inputs[r])) for r in batches(self.model, len(inputs))]
        logits = np.concatenate(parts, dtype=float)
        if not np.isfinite(logits).all():
            raise InputError(f"Training diverged by epoch {self.epoch}. Lower the learning rate.")
        return logits

    def misclassified(self, examples: Examples) -> np.ndarray:
        """For each example, whether the model's prediction differs from its label."""
        return np.asarray(self.logits(examples.inputs).argmax(axis=1) != examples.labels)


def _traced(function: Callable[[Any], Any], argument: Any) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(argument)
