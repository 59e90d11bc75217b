"""Makes a factory's model give logits, as the `head` of its config says."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from tasks_data.base.errors import TaskError
from tasks_data.models.factory_config import Head

PROBABILITY_LAYERS = (nn.Softmax, nn.LogSoftmax, nn.Sigmoid, nn.LogSigmoid)


def apply_head(model: nn.Module, head: Head) -> None:
    """Changes the model in place. It keeps its class and the names of its weights."""
    if head.drop is not None:
        replace_by_identity(model, head.drop)
    if head.select is not None or head.binary:
        model.register_forward_hook(partial(_to_logits, head))


def replace_by_identity(model: nn.Module, name: str) -> None:
    if not isinstance(dict(model.named_modules()).get(name), (*PROBABILITY_LAYERS, nn.Identity)):
        raise TaskError(f"The model has no softmax or sigmoid layer {name} to remove.")
    model.set_submodule(name, nn.Identity())


def members(output: Any) -> Mapping[Any, Any]:
    """The members of a dict, a named tuple or an object by name, and of a sequence by index."""
    if isinstance(output, Mapping):
        return output
    if isinstance(output, tuple | list):
        return dict(zip(getattr(output, "_fields", range(len(output))), output, strict=True))
    return getattr(output, "__dict__", {})


def _to_logits(head: Head, model: nn.Module, inputs: Any, output: Any) -> Tensor:
    logits: Tensor = output if head.select is None else members(output)[head.select]
    if head.binary:
        logits = logits.reshape(-1, 1)
        return torch.cat([torch.zeros_like(logits), logits], dim=1)
    return logits
