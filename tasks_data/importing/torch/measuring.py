"""Runs an imported PyTorch model on every example."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.base.errors import as_input_error
from tasks_data.importing.measuring import MAX_ACTIVATIONS, Measurements, measure_logits
from tasks_data.importing.torch.data import TorchData


def measure(model: nn.Module, data: TorchData, factor: float = 1) -> Measurements:
    """Evaluates the model on the inputs times `factor`."""
    with as_input_error("it fails on the data"), torch.no_grad():
        size = _batch_size(model, data)
        logits = {
            part: np.concatenate(
                [_run(model, data, x[i : i + size], factor) for i in range(0, len(x), size)]
            )
            for part, (x, _) in data.parts.items()
        }
        ratio = _variance_ratio(model, data.batch(data.parts["train"][0][:size], factor))
    return measure_logits(logits, data.parts, ratio, is_rescaled=factor != 1)


def _run(model: nn.Module, data: TorchData, inputs: Any, factor: float) -> np.ndarray:
    # A model that ends in `squeeze()` drops the axis of a last batch of one.
    logits: Tensor = model(data.batch(inputs, factor)).reshape(len(inputs), -1)
    return logits.float().numpy()


def _batch_size(model: nn.Module, data: TorchData) -> int:
    sizes = []

    def count(module: nn.Module, inputs: Any, output: Any) -> None:
        sizes.append(output.numel() if isinstance(output, Tensor) else 0)

    hooks = [module.register_forward_hook(count) for module in model.modules()]
    model(data.sample())
    for hook in hooks:
        hook.remove()
    return max(data.sample_size, MAX_ACTIVATIONS * data.sample_size // sum(sizes))


def _variance_ratio(model: nn.Module, batch: Any) -> float | None:
    """The variance that reaches the first batch normalization, over the one that it recorded."""
    ratios: list[float] = []

    def compare(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        if not ratios:
            seen = inputs[0].double().transpose(0, 1).flatten(1).var(dim=1, correction=0)
            ratios.append(float(seen.mean() / layer.running_var.mean()))

    hooks = [
        module.register_forward_pre_hook(compare)
        for module in model.modules()
        if isinstance(module, nn.modules.batchnorm._BatchNorm) and module.running_var is not None
    ]
    if hooks:
        model(batch)
    for hook in hooks:
        hook.remove()
    return ratios[0] if ratios else None
