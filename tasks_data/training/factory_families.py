"""Families for PyTorch only: each turns hyperparameters into a built-in factory's arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.training.datasets import Kind, Split
from tasks_data.training.settings import Hyperparameters


class FactoryFamily(NamedTuple):
    """The kinds of input that a family takes, and the arguments of the factory of its name.

    Submissions can read the arguments, so they hold nothing but the architecture.
    """

    kinds: tuple[Kind, ...]
    arguments: Callable[[Hyperparameters, Split], dict[str, Any]]


def factory_config(family: str, point: Hyperparameters, split: Split) -> FactoryConfig:
    """A whole config.json. Raises InputError if the hyperparameters do not suit the data."""
    return FactoryConfig(
        factory=family,
        arguments=FACTORY_FAMILIES[family].arguments(point, split),
        input_shape=_torch_shape(split),
        input_dtype="int32" if split.kind == "token ids" else "float32",
    )


def _torch_shape(split: Split) -> list[int]:
    shape = split.input_shape
    return [shape[2], *shape[:2]] if split.kind == "images" else list(shape)


def _transformer(point: Hyperparameters, split: Split) -> dict[str, Any]:
    if point.width % point.heads:
        raise InputError(f"the width {point.width} is not a multiple of the {point.heads} heads")
    arguments = {
        "classes": split.classes,
        "width": point.width,
        "depth": point.depth,
        "heads": point.heads,
        "hidden": max(1, round(point.width * (point.widening or 4))),
        "dropout": point.dropout,
    }
    if split.kind == "token ids":
        return arguments | {"vocabulary": split.vocabulary, "length": split.input_shape[0]}
    height, width, _ = split.input_shape
    if height % point.patch_size or width % point.patch_size:
        raise InputError(
            f"the patch_size {point.patch_size} does not divide images of {width}x{height}. "
            "Change it, or set data.image_size"
        )
    return arguments | {"image_shape": _torch_shape(split), "patch_size": point.patch_size}


def _graph_network(
    point: Hyperparameters, split: Split, batch_norm: bool, readout: str
) -> dict[str, Any]:
    """`batch_norm` and `readout` are the family's defaults."""
    batch_norm = batch_norm if point.batch_norm is None else point.batch_norm
    if batch_norm and point.batch_size == 1 and 1 in np.diff(split.train.inputs.node_starts):
        raise InputError("a graph has one node, so batch_norm needs a batch_size of 2 or more")
    return {
        "features": split.input_shape[0],
        "classes": split.classes,
        "width": point.width,
        "depth": point.depth,
        "widening": (point.widening or 1) if point.depth > 1 else 1,
        "batch_norm": batch_norm,
        "dropout": point.dropout,
        "readout": point.readout or readout,
    }


FACTORY_FAMILIES = {
    "gcn": FactoryFamily(("graphs",), partial(_graph_network, batch_norm=False, readout="mean")),
    "gin": FactoryFamily(("graphs",), partial(_graph_network, batch_norm=True, readout="sum")),
    "transformer": FactoryFamily(("token ids", "images"), _transformer),
}
