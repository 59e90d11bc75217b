"""Layers that move, repeat, add or remove values."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Count,
    DataFormat,
    Obstacle,
    Result,
    Shape,
    Size,
    Sizes,
    Spatial,
    default,
    rank_of,
)


def _pair_for_each_axis(value: Any, info: ValidationInfo) -> Any:
    rank = rank_of(info.data["kind"])
    axes = value if isinstance(value, list | tuple) and rank > 1 else [value] * rank
    if len(axes) != rank:
        raise ValueError(f"needs {rank} values")
    return tuple(tuple(axis) if isinstance(axis, list | tuple) else (axis, axis) for axis in axes)


Margins = Annotated[tuple[tuple[Count, Count], ...], BeforeValidator(_pair_for_each_axis)]


class _Moving(Arguments):
    integers: ClassVar = "kept"


class Flatten(_Moving):
    data_format: DataFormat = "channels_last"

    def apply(self, *shapes: Shape) -> Result:
        return Result((math.prod(shapes[0]),), {})


class Reshape(_Moving):
    target_shape: Annotated[
        tuple[Size | Literal[-1], ...], Field(min_length=1, max_length=64), AsTuple
    ]

    def apply(self, *shapes: Shape) -> Result:
        size = math.prod(shapes[0])
        rest = size // abs(math.prod(self.target_shape))
        shape = tuple(rest if length == -1 else length for length in self.target_shape)
        if self.target_shape.count(-1) > 1 or math.prod(shape) != size:
            raise Obstacle(f"its target_shape does not fit an input of the shape {shapes[0]}")
        return Result(shape, {})


class Permute(_Moving):
    dims: Annotated[tuple[int, ...], AsTuple]

    def apply(self, *shapes: Shape) -> Result:
        shape = shapes[0]
        if sorted(self.dims) != list(range(1, len(shape) + 1)):
            raise Obstacle(f"its dims must list each axis from 1 to {len(shape)} once")
        return Result(tuple(shape[axis - 1] for axis in self.dims), {})


class Bordering(_Moving, Spatial):
    """A layer that pads or crops the spatial axes."""

    @property
    def margins(self) -> list[tuple[int, int]]:
        """What each spatial axis gains before and after. It is negative for a cut."""
        raise NotImplementedError

    def apply(self, *shapes: Shape) -> Result:
        lengths, channels = self.split(shapes[0])
        changed = [n + sum(pair) for n, pair in zip(lengths, self.margins, strict=True)]
        return Result(self.join(changed, channels), {})


class ZeroPadding(Bordering):
    padding: Margins = default(1)

    @property
    def margins(self) -> list[tuple[int, int]]:
        return list(self.padding)


class Cropping(Bordering):
    cropping: Margins = default(1)

    @property
    def margins(self) -> list[tuple[int, int]]:
        return [(-before, -after) for before, after in self.cropping]


class Cropping2D(Cropping):
    cropping: Margins = default(0)


class UpSampling(Spatial):
    size: Sizes = default(2)
    interpolation: Literal["nearest", "bilinear"] = "nearest"

    def apply(self, *shapes: Shape) -> Result:
        lengths, channels = self.split(shapes[0])
        if self.interpolation == "bilinear" and self.rank != 2:
            raise Obstacle("its interpolation can be bilinear only in two dimensions")
        grown = [n * factor for n, factor in zip(lengths, self.size, strict=True)]
        return Result(self.join(grown, channels), {})
