"""What training shares in both frameworks: the seed, the schedule and the rule for stopping."""

import math
from collections.abc import Callable

import numpy as np

from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters, Stop

Evaluation = Callable[[], tuple[float, float]]
"""Gives the mean cross-entropy and the accuracy, without dropout or augmentation."""


def model_seed(recipe: Recipe, number: int, salt: tuple[int, ...]) -> int:
    """The framework's seed for model `number`. `salt` is added to the recipe's entropy."""
    return int(np.random.default_rng([recipe.seed, number, *salt]).integers(2**31))


def learning_rate(point: Hyperparameters, epochs_done: int, max_epochs: int) -> float:
    """The rate for the next epoch. Past `max_epochs`, it stays at the last epoch's."""
    epochs_done = min(epochs_done, max_epochs - 1)
    if point.schedule == "cosine":
        return point.learning_rate * (1 + math.cos(math.pi * epochs_done / max_epochs)) / 2
    if point.schedule == "step":
        steps = point.decay_epochs or [max_epochs * quarter / 4 for quarter in (1, 2, 3)]
        return point.learning_rate * point.decay_factor ** sum(epochs_done >= s for s in steps)
    return point.learning_rate


def run_epochs(
    point: Hyperparameters,
    stop: Stop,
    train_epoch: Callable[[float], None],
    on_train: Evaluation,
    on_test: Evaluation,
    on_epoch: Callable[[int, float], None],
    max_epochs: int | None,
) -> dict[str, float]:
    """Calls `train_epoch` with each epoch's learning rate, and returns the model's metrics.

    It stops at the loss threshold, at the last epoch, or when the loss is no longer finite.
    `max_epochs` replaces the recipe's limit and leaves its schedule as it is, so that the model
    stays comparable with the others.
    """
    for epoch in range(1, (max_epochs or stop.max_epochs) + 1):
        train_epoch(learning_rate(point, epoch - 1, stop.max_epochs))
        loss, accuracy = on_train()
        on_epoch(epoch, loss)
        if loss <= stop.training_loss or not math.isfinite(loss):
            break
    return {"train_acc": accuracy, "test_acc": on_test()[1], "train_loss": loss, "epochs": epoch}
