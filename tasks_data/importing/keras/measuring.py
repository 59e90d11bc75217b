"""Runs an imported Keras model on every example."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tasks_data.base.errors import as_input_error
from tasks_data.importing.measuring import MAX_ACTIVATIONS, Measurements, measure_logits
from tasks_data.training.sources.arrays import Pair


def measure(model: Any, parts: Mapping[str, Pair], factor: float = 1) -> Measurements:
    """Evaluates the model on the inputs times `factor`. `parts` has train and perhaps test."""
    with as_input_error("Keras 2 cannot run it on the data"), np.errstate(all="ignore"):
        logits = {part: _logits(model, inputs, factor) for part, (inputs, _) in parts.items()}
        ratio = _variance_ratio(model, parts["train"][0], factor)
        return measure_logits(logits, parts, ratio, is_rescaled=factor != 1)


def _batch_size(model: Any) -> int:
    activations = sum(math.prod(layer.output.shape[1:]) for layer in model.layers)
    return max(1, MAX_ACTIVATIONS // activations)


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
