"""Operator, Reduce and Slice: our own layers for what Keras has only as tensor operations."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from tasks_data.base.errors import listing
from tasks_data.models.keras_names import BINARY_FUNCTIONS, REDUCTIONS, UNARY_FUNCTIONS
from tasks_data.models.layer_specs.base import (
    Arguments,
    Axes,
    Constant,
    Flag,
    Obstacle,
    Result,
    Shape,
    positive_axes,
)


def _one_of(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError("is unknown")
        return name

    return AfterValidator(check)


class Operator(Arguments):
    """A function of one tensor, of two, or of a tensor and a `constant`."""

    integers: ClassVar = "converted"

    function: Annotated[str, _one_of(*UNARY_FUNCTIONS, *BINARY_FUNCTIONS)]
    constant: Constant | None = None
    constant_first: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        operands = [(1, *shape) for shape in shapes]
        if self.constant is not None:
            operands.insert(0 if self.constant_first else 1, np.shape(self.constant))
        if len(operands) != (1 if self.function in UNARY_FUNCTIONS else 2):
            raise Obstacle(f"its function {self.function} does not take {len(operands)} operands")
        try:
            shape = self._output_shape(operands)
        except ValueError:
            shape = ()
        if shape[:1] != (1,) or any(len(shape) != len(given) + 1 for given in shapes):
            raise Obstacle(f"its operands have shapes that do not fit: {listing(operands)}")
        return Result(shape[1:], {})

    def _output_shape(self, operands: list[Shape]) -> Shape:
        if not self.function.startswith("matmul"):
            return np.broadcast_shapes(*operands)
        (*left, rows, inner), (*right, other, columns) = operands
        if self.function == "matmul_transposed":
            other, columns = columns, other
        if inner != other or not (right or (self.constant is not None and not self.constant_first)):
            raise ValueError("The product would not be one for each example.")
        return (*np.broadcast_shapes(left, right), rows, columns)


class Reduce(Arguments):
    function: Annotated[str, _one_of(*REDUCTIONS)]
    axis: Axes
    keepdims: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        axes, lengths = positive_axes(self.axis, shapes[0]), list(enumerate(shapes[0], 1))
        if self.keepdims:
            return Result(tuple(1 if axis in axes else n for axis, n in lengths), {})
        return Result(tuple(n for axis, n in lengths if axis not in axes), {})


_Position = Annotated[int, Field(gt=-(2**31), lt=2**31)]
_Range = Annotated[list[_Position | None], Field(min_length=3, max_length=3)]


class Slice(Arguments):
    integers: ClassVar = "kept"

    index: Annotated[list[_Position | _Range | Literal["..."] | None], Field(max_length=32)]

    def apply(self, *shapes: Shape) -> Result:
        if any(isinstance(part, list) and (part[2] or 1) < 0 for part in self.index):
            raise Obstacle("PyTorch cannot match a negative step in its index")
        try:
            return Result(
                np.broadcast_to(0, (1, *shapes[0]))[batch_index(self.index)].shape[1:], {}
            )
        except (IndexError, ValueError):
            raise Obstacle(f"its index does not fit an input of the shape {shapes[0]}") from None


def batch_index(index: list[Any]) -> tuple[Any, ...]:
    """A Slice's `index`, which is of one example, as Python's index of a batch."""
    parts = (slice(*p) if isinstance(p, list) else Ellipsis if p == "..." else p for p in index)
    return (slice(None), *parts)
