"""Early stopping without a validation set, for `model.fit` in tf-keras and in Keras 3."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from starting_kit.studies.stopping_rule import PATIENCE, WINDOW, StoppingRule
from starting_kit.studies.tensorflow.trial_steps import TrialSteps


class OptimizationVarianceStopping(keras.callbacks.Callback):
    """Stops training once the moving average of optimization variance no longer falls.

    Keras shows a callback no data, so give it the training examples, or a few thousand of them,
    and the batch size. After each epoch it tries `batches` steps of the model's own optimizer,
    takes each back, and logs "optimization_variance". Training goes on as it would without.

    `picked_epoch` and `stopped_epoch` count from 1, as Keras's progress does, or are None.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        batch_size: int = 128,
        batches: int = 10,
        samples: int = 1000,
        window: int = WINDOW,
        patience: int = PATIENCE,
        restore_best_weights: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        data = (x, y) if sample_weight is None else (x, y, sample_weight)
        self._trials = TrialSteps(
            data, batch_size=batch_size, batches=batches, samples=samples, seed=seed
        )
        self._rule = StoppingRule(window, patience)
        self.restore_best_weights = restore_best_weights
        self.picked_epoch: int | None = None
        self.stopped_epoch: int | None = None
        self._best_weights: list[Any] | None = None

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        if feature := _unsupported_feature(self.model):
            raise ValueError(f"{type(self).__name__} does not work with {feature}.")
        self._rule = StoppingRule(self._rule.window, self._rule.patience)
        self.picked_epoch = self.stopped_epoch = self._best_weights = None

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        value = self._trials.optimization_variance(self.model)
        if logs is not None:
            logs["optimization_variance"] = value
        self._rule.add(value)
        if self._rule.picked == len(self._rule.values):
            self.picked_epoch = epoch + 1
            if self.restore_best_weights:
                self._best_weights = self.model.get_weights()
        if self._rule.stopped:
            self.stopped_epoch = epoch + 1
            self.model.stop_training = True

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        if self._best_weights is not None:
            self.model.set_weights(self._best_weights)


def _unsupported_feature(model: Any) -> str | None:
    """The feature of the model's set-up that the callback cannot work with, or None."""
    if not hasattr(model, "distribute_strategy"):
        return "this backend of Keras. Set KERAS_BACKEND=tensorflow"
    if (
        tf.distribute.has_strategy()
        or model.distribute_strategy is not tf.distribute.get_strategy()
    ):
        return "a distribution strategy: it takes its trial steps on one device"
    if model.run_eagerly or tf.config.functions_run_eagerly():
        return "run_eagerly: its trial steps need a graph, to leave training's random numbers alone"
    if getattr(model.optimizer, "gradient_accumulation_steps", None):
        return "gradient accumulation, where a single step may change no weight"
    return None
