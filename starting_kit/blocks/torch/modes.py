"""A model's device, and context managers that set its mode and autograd for one pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor, nn


def device_of(model: nn.Module) -> torch.device:
    return any_weight(model).device


def any_weight(model: nn.Module) -> Tensor:
    """A weight that shows the model's device and type, or an empty CPU tensor if it has none."""
    tensors = chain(model.parameters(), model.buffers(), [torch.empty(0, device="cpu")])
    return next(tensor for tensor in tensors if tensor.is_floating_point())


@contextmanager
def in_mode(model: nn.Module, *, training: bool) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        if training or any(modes.values()):
            model.train(training)
        yield
    finally:
        for module, mode in modes.items():
            if module.training != mode:
                module.training = mode


@contextmanager
def recording_gradients(tensors: Sequence[Tensor] = ()) -> Iterator[None]:
    """Turns on autograd, and `requires_grad` of these tensors, whatever the caller has set."""
    frozen = [tensor for tensor in tensors if not tensor.requires_grad]
    with torch.inference_mode(False), torch.enable_grad():
        try:
            for tensor in frozen:
                tensor.requires_grad_(True)
            yield
        finally:
            for tensor in frozen:
                tensor.requires_grad_(False)
