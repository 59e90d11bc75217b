"""How an imported model performs on the data, in either framework."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError

MAX_ACTIVATIONS = 2**24
"""How many values all layers together may output for one batch."""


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


def measure_logits(
    logits: Mapping[str, np.ndarray],
    parts: Mapping[str, tuple[Any, np.ndarray]],
    variance_ratio: float | None,
    *,
    is_rescaled: bool,
) -> Measurements:
    """Summarizes a model's logits on each set. Only on rescaled inputs may they overflow."""
    metrics = {}
    with np.errstate(all="ignore"):
        for part, (_, labels) in parts.items():
            if not is_rescaled and not np.isfinite(logits[part]).all():
                raise DivergedError("its outputs are not finite, as after a training that diverged")
            own = logits[part][np.arange(len(labels)), labels]
            metrics[f"{part}_acc"] = float(np.mean(logits[part].argmax(axis=1) == labels))
            metrics[f"{part}_loss"] = float(np.mean(np.logaddexp.reduce(logits[part], 1) - own))
        margin = float(np.median(np.diff(np.sort(logits["train"])[:, -2:])))
    return Measurements(metrics, margin, math.log(logits["train"].shape[1]), variance_ratio)
