"""Runs a model, and reads or replaces the tensors that its modules take and give."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge

from starting_kit.blocks.adapter import UnsupportedModelError
from tasks_data.torch.differentiable import without_fast_path


class Site(NamedTuple):
    """One tensor in a forward pass: an argument of a module's call, or else its output."""

    module: str
    call: int
    argument: int | None = None


Visitor = Callable[[Tensor], Tensor]


class _Finished(BaseException):
    """Ends a pass early. It is no Exception, so that the model cannot catch it."""


def run(model: nn.Module, x: Any, visitors: Mapping[Site, Visitor], *, stop: bool = False) -> Any:
    """The model's output, with the tensor at each site replaced by what its visitor returns.

    With `stop`, the pass ends after the last visitor, and gives None.
    """
    waiting, calls, output = dict(visitors), Counter[str](), None

    def visit(site: Site, value: Any) -> Any:
        tensor = first_tensor(value)
        replacement = waiting.pop(site)(tensor)
        if stop and not waiting:
            raise _Finished
        return tensor, replacement

    def before(name: str, _: nn.Module, args: Any, kwargs: Any) -> Any:
        calls[name] += 1
        for index, argument in enumerate(arguments(args, kwargs)):
            if (site := Site(name, calls[name] - 1, index)) in waiting:
                args, kwargs = _replaced((args, kwargs), *visit(site, argument))
        return args, kwargs

    def after(name: str, _: nn.Module, __: Any, result: Any) -> Any:
        site = Site(name, calls[name] - 1)
        return _replaced(result, *visit(site, result)) if site in waiting else result

    with ExitStack() as hooks, without_fast_path(), suppress(_Finished):
        for name in {site.module for site in visitors}:
            module = model.get_submodule(name)
            hooks.enter_context(
                module.register_forward_pre_hook(partial(before, name), with_kwargs=True)
            )
            hooks.enter_context(module.register_forward_hook(partial(after, name)))
        output = model(x)
    if waiting:
        raise UnsupportedModelError(
            f"The model calls {next(iter(waiting)).module} for some inputs and not for others, "
            "so the blocks cannot read that layer."
        )
    return output


def arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """What a layer computes on. Keywords after the first argument are options, such as masks."""
    return list(args) or list(kwargs.values())[:1]


def first_tensor(value: Any) -> Any:
    """The value if it is a tensor, the first item of a pair such as attention gives, or None."""
    if type(value) in (tuple, list) and value:
        return first_tensor(value[0])
    return value if isinstance(value, Tensor) else None


def watched(tensor: Tensor, *, is_shared: bool = False) -> tuple[Tensor, GradientEdge]:
    """The tensor to go on with, and a handle for the gradient by its present value.

    The handle outlasts an operation in place, except on a view, which is therefore copied.
    `is_shared` prevents the copy, which would hide from the gradient the tensor's other users.
    """
    if not tensor.requires_grad:
        tensor = tensor.detach().requires_grad_().clone()
    elif tensor._base is not None and not is_shared:
        tensor = tensor.clone()
    return tensor, get_gradient_edge(tensor)


def _replaced(value: Any, old: Tensor, new: Tensor) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(item, old, new) for item in value)
    if type(value) is dict:
        return {key: _replaced(item, old, new) for key, item in value.items()}
    return new if value is old else value
