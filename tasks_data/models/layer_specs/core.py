"""Dense, Embedding, Masking, Rescaling and ActivityRegularization."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from tasks_data.models.layer_specs.activations import Activated
from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Flag,
    Number,
    Obstacle,
    Result,
    Shape,
    Size,
)

Numbers = Annotated[tuple[Number, ...], Field(min_length=1), AsTuple]


class Dense(Activated):
    keeps_mask: ClassVar = True
    integers: ClassVar = "converted"

    units: Size
    use_bias: Flag = True
    input_dim: Any = None

    def apply(self, *shapes: Shape) -> Result:
        *others, features = shapes[0]
        bias = {"bias": (self.units,)} if self.use_bias else {}
        shape = self.activate((*others, self.units))
        return Result(shape, {"kernel": (features, self.units), **bias})


class Embedding(Arguments):
    integers: ClassVar = "converted"

    input_dim: Size
    output_dim: Size
    mask_zero: Flag = False
    input_length: Any = None
    sparse: Literal[False] = False
    use_one_hot_matmul: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        table = (self.input_dim, self.output_dim)
        return Result((*shapes[0], self.output_dim), {"embeddings": table})


class Masking(Arguments):
    mask_value: Number = 0


class Rescaling(Arguments):
    """`scale` and `offset` are one number, or one for each place on the last axis."""

    integers: ClassVar = "converted"

    scale: Numbers
    offset: Numbers = (0,)

    def apply(self, *shapes: Shape) -> Result:
        *others, last = shapes[0]
        lengths = {last, len(self.scale), len(self.offset)}
        if len(lengths - {1}) > 1:
            raise Obstacle(f"its scale and offset do not fit an input of the shape {shapes[0]}")
        return Result((*others, max(lengths)), {})


class ActivityRegularization(Arguments):
    keeps_mask: ClassVar = True

    l1: Number = 0
    l2: Number = 0
