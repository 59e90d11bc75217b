"""Works out how to get one logit for each class from what a model returns."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from tasks_data.base.errors import InputError, listing
from tasks_data.importing.measuring import DivergedError
from tasks_data.models.factory_config import Head
from tasks_data.torch.head import PROBABILITY_LAYERS, members, replace_by_identity

_PROBABILITY_OPERATIONS = ("Softmax", "Sigmoid", "Reciprocal")
_LINEAR_OPERATIONS = ("mmBackward", "MmBackward", "MvBackward", "Convolution", "Linear")


def find_head(model: nn.Module, batch: Callable[[], Any], size: int, classes: int) -> Head | None:
    """The head that gives logits, or None if the model gives them itself.

    `batch` gives `size` examples. A last softmax layer is removed from `model`.
    """
    for parameter in model.parameters():
        parameter.requires_grad_(parameter.is_floating_point())
    layer_outputs: dict[str, Tensor] = {}
    hooks = [
        module.register_forward_hook(lambda _, __, y, name=name: layer_outputs.update({name: y}))
        for name, module in model.named_modules()
        if isinstance(module, PROBABILITY_LAYERS)
    ]
    output = model(batch())
    for hook in hooks:
        hook.remove()
    select = None if isinstance(output, Tensor) else _select(output, size, classes)
    values = output if select is None else members(output)[select]
    if not _has_logit_shape(values, size, classes):
        raise InputError(
            f"it gives {values.dtype} of the shape {tuple(values.shape)} for {size} examples, "
            f"not one logit for each of {classes} classes"
        )
    if not values.isfinite().all():
        raise DivergedError("its outputs are not finite, as after a training that diverged")
    drop = next((name for name, y in layer_outputs.items() if _is_same(y, values)), None)
    if drop is not None:
        replace_by_identity(model, drop)
        output, probabilities = model(batch()), values
        values = output if select is None else members(output)[select]
        _require_same_predictions(values, probabilities, drop)
    _require_logits(values)
    head = Head(select=select, drop=drop, binary=values.numel() == size)
    return None if head == Head() else head


def describe_head(head: Head) -> Iterator[str]:
    if head.select is not None:
        yield f"The logits are taken from the model's output[{head.select!r}]."
    if head.drop is not None:
        yield "The last layer, a softmax or sigmoid, is removed, to give logits."
    if head.binary:
        yield "The model's one logit is that of class 1. Class 0 gets a logit of 0."


def _has_logit_shape(value: Any, size: int, classes: int) -> bool:
    if not isinstance(value, Tensor) or not value.is_floating_point():
        return False
    if value.numel() == size and value.ndim <= 2:
        return classes == 2
    return value.ndim == 2 and len(value) == size and value.shape[1] >= classes


def _select(output: Any, size: int, classes: int) -> str | int:
    """The member that is named logits, or else the only one that has their shape."""
    found = members(output)
    fitting = [key for key, value in found.items() if _has_logit_shape(value, size, classes)]
    exact = [key for key in fitting if found[key].numel() in (size, size * classes)]
    for keys in (["logits"] if "logits" in fitting else [], fitting, exact):
        if len(keys) == 1:
            return keys[0]
    raise InputError(
        f"it returns a {type(output).__name__} with {_describe_members(found)}, of which "
        f"{'several' if fitting else 'none'} could be the logits of {classes} classes. "
        'Make it return only the logits, or a dict with "logits"'
    )


def _describe_members(found: Mapping[Any, Any]) -> str:
    return listing(f"{k}: {tuple(v.shape)}" for k, v in found.items() if isinstance(v, Tensor))


def _is_same(first: Tensor, second: Tensor) -> bool:
    return torch.equal(first.flatten(), second.flatten())


def _require_same_predictions(logits: Tensor, probabilities: Tensor, layer: str) -> None:
    """Catches a softmax over another axis than the classes, and a layer that is used twice."""
    forms = [logits.sigmoid(), nn.functional.logsigmoid(logits)]
    forms += [logits.softmax(-1), logits.log_softmax(-1)]
    if not any(torch.allclose(form, probabilities, atol=1e-5) for form in forms):
        raise InputError(
            f"its last layer, {layer}, cannot be removed without changing the predictions. "
            "Make the model return logits"
        )


def _require_logits(values: Tensor) -> None:
    numbers = values.detach()
    for form, shares in (("probabilities", numbers), ("log-probabilities", numbers.exp())):
        if shares.min() < 0 or shares.max() > 1:
            continue
        sums_to_one = shares.ndim == 2 and shares.shape[1] > 1
        sums_to_one = sums_to_one and bool(((shares.sum(1) - 1).abs() < 1e-5).all())
        if sums_to_one or _ends_in_probabilities(values):
            raise InputError(
                f"it gives {form}, not logits. Take the final softmax, log_softmax or sigmoid out "
                "of its forward; the checkpoints still fit"
            )


def _ends_in_probabilities(values: Tensor) -> bool:
    """Whether a softmax or sigmoid follows the last linear layer, going by autograd's graph."""
    nodes, seen = [values.grad_fn], set()
    for node in nodes:
        if node is None or node in seen or any(n in node.name() for n in _LINEAR_OPERATIONS):
            continue
        if any(name in node.name() for name in _PROBABILITY_OPERATIONS):
            return True
        seen.add(node)
        sources = [source for source, _ in node.next_functions if source is not None]
        # A product of two tensors is a gate, and a normalization may give any values.
        is_gate = node.name().startswith("Mul") and len(sources) > 1
        if not is_gate and "Norm" not in node.name():
            nodes += sources
    return False
