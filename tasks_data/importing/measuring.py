"""Runs an imported model on every example."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.training.sources.arrays import Pair

_MAX_ACTIVATIONS = 2**24


class DivergedError(InputError):
    """A model's weights or outputs are not finite. Such a run can be skipped."""


class Measurements(NamedTuple):
    """How a model performs on the data.

    `metrics` has train_acc and train_loss, and with a test set test_acc and test_loss.
    The rest is of the training set. `margin` is the median lead of the largest logit, and
    `guessing_loss` that of equal logits. `variance_ratio` is the variance that reaches the first
    batch normalization, over the one that it recorded in training.
    """

    metrics: dict[str, float]
    margin: float
    guessing_loss: float
    variance_ratio: float | None


def measure(model: Any, parts: Mapping[str, Pair], factor: float = 1) -> Measurements:
    """Evaluates the model on the inputs times `factor`. `parts` has train and perhaps test."""
    with as_input_error("Keras 2 cannot run it on the data"), np.errstate(all="ignore"):
        logits = {part: _logits(model, inputs, factor) for part, (inputs, _) in parts.items()}
        metrics = {}
        for part, (_, labels) in parts.items():
            if factor == 1 and not np.isfinite(logits[part]).all():
                raise DivergedError("its outputs are not finite, as after a training that diverged")
            own = logits[part][np.arange(len(labels)), labels]
            metrics[f"{part}_acc"] = float(np.mean(logits[part].argmax(axis=1) == labels))
            metrics[f"{part}_loss"] = float(np.mean(np.logaddexp.reduce(logits[part], 1) - own))
        margin = float(np.median(np.diff(np.sort(logits["train"])[:, -2:])))
        ratio = _variance_ratio(model, parts["train"][0], factor)
    return Measurements(metrics, margin, math.log(logits["train"].shape[1]), ratio)


def _batch_size(model: Any) -> int:
    activations = sum(math.prod(layer.output.shape[1:]) for layer in model.layers)
    return max(1, _MAX_ACTIVATIONS // activations)


def _run(model: Any, batch: np.ndarray, factor: float) -> np.ndarray:
    return np.asarray(model(batch if factor == 1 else batch * np.float32(factor)), np.float32)


def _logits(model: Any, inputs: np.ndarray, factor: float) -> np.ndarray:
    size = _batch_size(model)
    batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
    return np.concatenate([_run(model, batch, factor) for batch in batches])


def _variance_ratio(model: Any, inputs: np.ndarray, factor: float) -> float | None:
    layer = next((each for each in model.layers if hasattr(each, "moving_variance")), None)
    if layer is None:
        return None
    _run(model, inputs[: _batch_size(model)], factor)
    seen = np.asarray(layer._last_seen_input, np.float64)
    others = tuple(axis for axis in range(seen.ndim) if axis not in layer.axis)
    return float(seen.var(axis=others).mean() / np.mean(layer.moving_variance))
