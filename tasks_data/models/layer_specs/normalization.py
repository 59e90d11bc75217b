"""Batch, layer and group normalization, and normalization by fixed statistics."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Axes,
    Constant,
    Flag,
    Number,
    Obstacle,
    Result,
    Shape,
    Size,
    Weights,
    positive_axes,
)


class Normalizing(Arguments):
    keeps_mask: ClassVar = True

    epsilon: Annotated[float, Field(ge=1e-37, le=1e37)] = 1e-3
    center: Flag = True
    scale: Flag = True

    def affine(self, shape: Shape) -> Weights:
        """The shapes of gamma and beta, where the layer has them."""
        return {
            role: shape for role, used in (("gamma", self.scale), ("beta", self.center)) if used
        }


class BatchNormalization(Normalizing):
    integers: ClassVar = "converted"

    axis: Axes = (-1,)
    momentum: Number = 0.99
    fused: Flag | None = None
    synchronized: Flag = False
    renorm: Literal[False] = False
    renorm_clipping: None = None
    renorm_momentum: Number = 0.99
    virtual_batch_size: None = None
    adjustment: None = None

    def apply(self, *shapes: Shape) -> Result:
        shape = shapes[0]
        axes = positive_axes(self.axis, shape)
        spread = tuple(n if axis in axes else 1 for axis, n in enumerate((1, *shape)))
        weight = spread if len(axes) > 1 else (shape[axes[0] - 1],)
        statistics = {"moving_mean": weight, "moving_variance": weight}
        return Result(shape, self.affine(weight) | statistics)


class LayerNormalization(Normalizing):
    integers: ClassVar = "converted"

    axis: Axes = (-1,)

    def apply(self, *shapes: Shape) -> Result:
        shape = shapes[0]
        weight = tuple(shape[axis - 1] for axis in positive_axes(self.axis, shape))
        _require_several(math.prod(weight))
        return Result(shape, self.affine(weight))


class GroupNormalization(Normalizing):
    groups: Size | Literal[-1] = 32
    axis: int = -1

    def group_count(self, channels: int) -> int:
        return channels if self.groups == -1 else self.groups

    def apply(self, *shapes: Shape) -> Result:
        shape = shapes[0]
        channels = shape[positive_axes([self.axis], shape)[0] - 1]
        if channels % self.group_count(channels):
            raise Obstacle(f"its groups must divide its {channels} channels")
        _require_several(math.prod(shape) // self.group_count(channels))
        return Result(shape, self.affine((channels,)))


class Normalization(Arguments):
    integers: ClassVar = "converted"

    axis: Annotated[tuple[int, ...], AsTuple] | None = (-1,)
    mean: Constant
    variance: Constant
    invert: Flag = False

    def statistics(self, shape: Shape) -> list[np.ndarray]:
        """The mean and the variance, shaped to broadcast against an example."""
        axes = sorted(positive_axes(self.axis or (), shape))
        kept = [shape[axis - 1] for axis in axes]
        spread = [length if axis in axes else 1 for axis, length in enumerate(shape, 1)]
        arrays = map(np.array, (self.mean, self.variance))
        try:
            return [
                np.broadcast_to(a, np.broadcast_shapes(a.shape, kept)).reshape(spread)
                for a in arrays
            ]
        except ValueError:
            raise Obstacle(f"its mean and variance do not fit the shape {shape}") from None

    def apply(self, *shapes: Shape) -> Result:
        self.statistics(shapes[0])
        return Result(shapes[0], {})


def _require_several(values: int) -> None:
    """Rejects normalizing one value: Keras gives 0, and PyTorch raises or magnifies rounding."""
    if values == 1:
        raise Obstacle("its axis leaves it a single value to normalize, which PyTorch cannot match")
