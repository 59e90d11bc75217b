"""Lets a model with `forward(x, edge_index, batch)` be called as `model(batch)` too."""

from contextlib import AbstractContextManager, nullcontext
from inspect import Parameter, signature
from typing import Any

from torch import nn


def accept_graph_batches(model: nn.Module) -> AbstractContextManager[Any]:
    """Adds a hook that unpacks a `Data` or a `Batch`, if `forward` requires an `edge_index`.

    The hook stays, unless the result is used in a `with` statement.
    """
    edge_index = signature(model.forward).parameters.get("edge_index")
    if edge_index is None or edge_index.default is not Parameter.empty:
        return nullcontext()
    return model.register_forward_pre_hook(_unpack, with_kwargs=True)


def _unpack(
    model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]] | None:
    if len(args) != 1 or not hasattr(graphs := args[0], "edge_index"):
        return None
    parts = {"edge_index": graphs.edge_index, "edge_attr": graphs.edge_attr}
    parts |= dict.fromkeys(("batch", "batch_index", "batch_idx"), graphs.batch)
    names = parts.keys() & signature(model.forward).parameters.keys()
    return (graphs.x,), {name: parts[name] for name in names} | kwargs
