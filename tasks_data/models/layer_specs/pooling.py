"""Pooling, over windows and over whole axes."""

from typing import Annotated, Literal

from tasks_data.models.layer_specs.base import (
    Flag,
    LowerCase,
    Result,
    Shape,
    Sizes,
    Spatial,
    default,
)
from tasks_data.models.layer_specs.windows import Window


class Pooling(Spatial):
    pool_size: Sizes = default(2)
    strides: Sizes | None = None
    padding: Annotated[Literal["valid", "same"], LowerCase] = "valid"

    @property
    def windows(self) -> list[Window]:
        axes = zip(self.pool_size, self.strides or self.pool_size, strict=True)
        return [Window(size, stride, self.padding) for size, stride in axes]

    def apply(self, *shapes: Shape) -> Result:
        lengths, channels = self.split(shapes[0])
        pooled = [w.output_length(n) for w, n in zip(self.windows, lengths, strict=True)]
        return Result(self.join(pooled, channels), {})


class MaxPooling(Pooling):
    pass


class AveragePooling(Pooling):
    pass


class GlobalPooling(Spatial):
    keepdims: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        _, channels = self.split(shapes[0])
        return Result(self.join([1] * self.rank if self.keepdims else [], channels), {})


class GlobalMaxPooling(GlobalPooling):
    pass


class GlobalAveragePooling(GlobalPooling):
    pass
