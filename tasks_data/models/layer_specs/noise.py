"""Dropout and noise, which act only in training."""

from typing import Annotated, ClassVar

from pydantic import Field

from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Number,
    Obstacle,
    Result,
    Shape,
    Size,
    Spatial,
)

Rate = Annotated[float, Field(ge=0, lt=1)]


class _Noise(Arguments):
    keeps_mask: ClassVar = True


class Dropout(_Noise):
    rate: Rate
    noise_shape: Annotated[tuple[Size | None, ...], AsTuple] | None = None

    def shared_axes(self, shape: Shape) -> list[int]:
        """The axes along which all values are kept or dropped together."""
        if self.noise_shape is None:
            return []
        whole = (None, *shape)
        axes = list(zip(self.noise_shape, whole, strict=False))
        if len(self.noise_shape) != len(whole) or any(n not in (None, 1, of) for n, of in axes):
            raise Obstacle(f"its noise_shape does not fit a batch of the shape {whole}")
        return [axis for axis, (n, of) in enumerate(axes) if n == 1 and of != 1]

    def apply(self, *shapes: Shape) -> Result:
        self.shared_axes(shapes[0])
        return Result(shapes[0], {})


class SpatialDropout(_Noise, Spatial):
    rate: Rate
    noise_shape: None = None

    def apply(self, *shapes: Shape) -> Result:
        self.split(shapes[0])
        return Result(shapes[0], {})


class AlphaDropout(_Noise):
    rate: Rate
    noise_shape: None = None


class GaussianDropout(_Noise):
    rate: Rate


class GaussianNoise(_Noise):
    stddev: Number
