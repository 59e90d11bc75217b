"""Keeps PyTorch's own attention and recurrent layers off the kernels that lack derivatives.

Fused attention has no second derivative. cuDNN's recurrent kernel has none either, and refuses
even the first in eval mode. Both are still used where no gradient is recorded. An encoder's nested
tensors never are: they zero the padded steps, so a model would compute another function than it
was trained as.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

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
        elif isinstance(module, nn.TransformerEncoder):
            module.use_nested_tensor = False


def avoid_fused_attention(model: nn.Module) -> None:
    """Adds hooks for code that calls `scaled_dot_product_attention` itself."""
    model.register_forward_pre_hook(_begin_pass)
    model.register_forward_hook(_end_pass, always_call=True)


_passes: WeakKeyDictionary[nn.Module, ExitStack] = WeakKeyDictionary()


def _begin_pass(model: nn.Module, _arguments: Any) -> None:
    if torch.is_grad_enabled():
        _passes.setdefault(model, ExitStack()).enter_context(sdpa_kernel(SDPBackend.MATH))


def _end_pass(model: nn.Module, _arguments: Any, _output: Any) -> None:
    _passes.pop(model, ExitStack()).close()


@contextmanager
def without_fast_path() -> Iterator[None]:
    """Turns off the fast path of PyTorch's own transformer layers, which calls no submodule."""
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_enabled)


@contextmanager
def _without_cudnn() -> Iterator[None]:
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = was_enabled
