"""Checks that two builds of a model give the same outputs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.importing.torch.data import TorchData
from tasks_data.torch.differentiable import without_fast_path
from tasks_data.torch.graph_arguments import accept_graph_batches
from tasks_data.torch.head import members

TOLERANCE = 1e-4
"""The largest difference that counts as rounding, relative to the largest output."""

_LOW_PRECISION_TOLERANCE = 0.05


def outputs(model: nn.Module, batch: Any) -> np.ndarray:
    """The numbers that the model returns, flattened."""
    with torch.no_grad(), without_fast_path():
        output = model(batch)
    values = [output] if isinstance(output, Tensor) else members(output).values()
    arrays = [v.float().numpy(force=True).ravel() for v in values if isinstance(v, Tensor)]
    return np.concatenate([*arrays, np.empty(0, np.float32)])


def difference(expected: np.ndarray, found: np.ndarray, tolerance: float = TOLERANCE) -> str | None:
    """Describes how two outputs differ, if by more than rounding."""
    if expected.shape != found.shape:
        return "in number"
    largest = float(np.abs(expected - found).max())
    return None if largest <= tolerance * np.abs(expected).max() else f"by up to {largest:.3g}"


def require_repeatable(model: nn.Module, data: TorchData) -> None:
    if how := difference(outputs(model, data.sample()), outputs(model, data.sample())):
        raise InputError(
            f"its outputs differ {how} from one call to the next in eval mode. "
            "If it calls F.dropout, pass training=self.training"
        )


def original_outputs(original: nn.Module, data: TorchData) -> tuple[np.ndarray, float] | None:
    """The outputs of a user's module in eval mode, and their tolerance. It is left as it was.

    None if it has no `forward`, as a LightningModule may not.
    """
    while isinstance(original, nn.DataParallel | nn.parallel.DistributedDataParallel):
        original = original.module
    original = getattr(original, "_orig_mod", original)
    weight, batch = next(original.parameters(), torch.zeros(())), data.sample()
    batch = batch.to(weight) if data.has_scale else batch.to(weight.device)
    modes = {module: module.training for module in original.modules()}
    with as_input_error("the module fails on the data"), accept_graph_batches(original):
        try:
            found = outputs(original.eval(), batch)
        except NotImplementedError:
            return None
        finally:
            for module, mode in modes.items():
                module.training = mode
    is_exact = weight.is_cpu and weight.dtype.itemsize >= 4  # A GPU may multiply in TF32.
    return found, TOLERANCE if is_exact else _LOW_PRECISION_TOLERANCE
