"""Keeps PyTorch's own attention and recurrent layers off the kernels that lack derivatives.

Fused attention has no second derivative. cuDNN's recurrent kernel has none either, and refuses
even the first in eval mode. Both are still used where no gradient is recorded.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


class _PlainKernels(nn.Module):
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if not torch.is_grad_enabled():
            return super().forward(*args, **kwargs)
        with sdpa_kernel(SDPBackend.MATH), _without_cudnn():
            return super().forward(*args, **kwargs)


class MultiheadAttention(_PlainKernels, nn.MultiheadAttention):
    pass


class RNN(_PlainKernels, nn.RNN):
    pass


class GRU(_PlainKernels, nn.GRU):
    pass


class LSTM(_PlainKernels, nn.LSTM):
    pass


_SUBCLASSES = {kind.__bases__[1]: kind for kind in (MultiheadAttention, RNN, GRU, LSTM)}


def make_differentiable(model: nn.Module) -> None:
    """Gives each such layer, in place, a subclass of its class with the same name."""
    for module in model.modules():
        if subclass := _SUBCLASSES.get(type(module)):
            module.__class__ = subclass


@contextmanager
def _without_cudnn() -> Iterator[None]:
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = was_enabled
