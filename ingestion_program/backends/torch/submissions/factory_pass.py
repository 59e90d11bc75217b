"""Calls a model that a factory built on some of its task's examples."""

from typing import Any

import torch


def complexity(model: Any, dataset: Any) -> Any:
    inputs, labels = next(dataset.batches(len(dataset)))
    logits = model(inputs)
    if not isinstance(logits, torch.Tensor):
        raise TypeError(f"The model returns {type(logits).__name__}, not a tensor of logits.")
    if logits.ndim != 2 or len(logits) != len(labels) or logits.shape[1] <= labels.max():
        raise ValueError(
            f"For the labels {labels.tolist()} the model returns the shape {tuple(logits.shape)}, "
            "not a logit for each example and class."
        )
    if not logits.isfinite().all():
        raise ValueError("The model's logits are not finite.")
    return logits.numel()
