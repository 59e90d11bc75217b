"""Records one forward pass: the modules that it calls, and the functions of PyTorch."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from starting_kit.blocks.torch.traced.hooks import (
    Site,
    arguments,
    first_tensor,
)
from starting_kit.blocks.torch.traced.kinds import EMBEDDINGS, is_one_layer
from tasks_data.torch.differentiable import without_fast_path

_ATTENTION = {"scaled_dot_product_attention", "multi_head_attention_forward"}
_OUTPUTS_FIRST = {"linear", "conv1d", "conv2d", "conv3d"}
_PRODUCTS = {"matmul", "__matmul__", "mm", "addmm", "einsum"}


@dataclass
class Call:
    """One call of a module, with the shapes of the floating-point tensors at its sites."""

    site: Site
    shapes: dict[Site, tuple[int, ...]] = field(default_factory=dict)
    embeds_input: bool = False
    calls_others: bool = False


class Recording(TorchFunctionMode):
    """`calls` are the innermost calls of modules, in order. `nn.Identity` is left out.

    `kernels` has the id of each parameter that an input was multiplied or convolved with, and
    whether its first axis is that of the outputs.
    """

    def __init__(self, model: nn.Module, x: Any) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.functions: set[str] = set()
        self.kernels: dict[int, bool] = {}
        self.has_attention, self.activation_count = False, 0
        self._input, self._counts = x, Counter[str]()
        self._open: list[tuple[nn.Module, Call]] = []
        with ExitStack() as hooks, without_fast_path(), torch.no_grad():
            for name, module in model.named_modules():
                if not isinstance(module, nn.Identity):
                    before = partial(self._before, name)
                    hooks.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                    hooks.enter_context(module.register_forward_hook(self._after))
            with self:
                self.output = model(x)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        self.functions.add(name)
        result = func(*args, **kwargs)
        if name in _ATTENTION or (name == "softmax" and result.ndim > 2):
            self.has_attention = True
        if name in _OUTPUTS_FIRST:
            self._note_kernels([*args[1:2], kwargs.get("weight")], outputs_first=True)
        elif name in _PRODUCTS:
            self._note_kernels(args, outputs_first=False)
        return result

    def _note_kernels(self, operands: Iterable[Any], *, outputs_first: bool) -> None:
        for operand in operands:
            is_view = isinstance(operand, Tensor) and operand._base is not None
            weight = operand._base if is_view else operand
            if isinstance(weight, nn.Parameter) and weight.ndim > 1:
                is_transposed = is_view and operand.stride() == weight.stride()[::-1]
                self.kernels.setdefault(id(weight), outputs_first != is_transposed)

    def _before(self, name: str, module: nn.Module, args: Any, kwargs: Any) -> None:
        call, given = Call(Site(name, self._counts[name])), arguments(args, kwargs)
        self._counts[name] += 1
        seen = set()
        for index, tensor in enumerate(map(first_tensor, given)):
            if tensor is not None and tensor.is_floating_point() and id(tensor) not in seen:
                call.shapes[call.site._replace(argument=index)] = tuple(tensor.shape)
                seen.add(id(tensor))
        call.embeds_input = isinstance(module, EMBEDDINGS) and self._is_input(given[0])
        if self._open:
            self._open[-1][1].calls_others = True
        self._open.append((module, call))

    def _after(self, module: nn.Module, _: Any, result: Any) -> None:
        call, output = self._open.pop()[1], first_tensor(result)
        if output is None or not output.is_floating_point():
            return
        self.activation_count += 0 if call.calls_others else output.numel()
        is_layer = is_one_layer(module) or (bool(self._open) and not call.calls_others)
        if is_layer and not any(is_one_layer(outer) for outer, _ in self._open):
            call.shapes[call.site] = tuple(output.shape)
            self.calls.append(call)

    def _is_input(self, ids: Tensor) -> bool:
        """Whether these are the model's own token ids, in any order."""
        x = self._input
        if not isinstance(x, Tensor) or x.is_floating_point():
            return False
        return torch.equal(ids.long().flatten().sort().values, x.flatten().sort().values)
