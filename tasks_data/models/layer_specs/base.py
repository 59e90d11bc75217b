"""The base of every layer's typed arguments, and the types that they share."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

Shape = tuple[int, ...]
"""The shape of one example, in Keras's layout. An *axis* counts the batch too, as axis 0."""

Weights = dict[str, Shape]
"""Shapes by Keras's name for the weight, in Keras's order."""

# Keras uses these only to name, create or train a layer. Its input's shape comes from the model.
_IGNORED = ("name", "seed", "input_shape", "batch_input_shape", "batch_size", "autocast")
_IGNORED_ENDINGS = ("_initializer", "_regularizer", "_constraint")
_LARGEST_FLOAT32 = 3.4e38


class Obstacle(Exception):
    """PyTorch cannot match a layer. The message continues a sentence that names the layer."""


def rank_of(kind: str) -> int:
    """The number of spatial axes in a layer's name, as 2 in Conv2D."""
    match = re.search(r"(\d)D", kind)
    return int(match[1]) if match else 0


def _for_each_axis(value: Any, info: ValidationInfo) -> Any:
    rank = rank_of(info.data["kind"])
    if isinstance(value, list | tuple) and len(value) != rank:
        raise ValueError(f"needs {rank} values")
    return tuple(value) if isinstance(value, list | tuple) else (value,) * rank


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _as_bool(value: Any) -> Any:
    return bool(value) if value in (0, 1) else value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _data_format(value: Any) -> Any:
    return "channels_last" if value is None else _lower(value)


def _policy_name(value: Any) -> Any:
    if isinstance(value, dict) and value.get("class_name") == "Policy":
        return value.get("config", {}).get("name", value)
    return value


def _require_numbers(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "fi" or not np.all(np.abs(array) <= _LARGEST_FLOAT32):
        raise ValueError("is not an array of numbers")
    return value


PerAxis = BeforeValidator(_for_each_axis)
AsTuple = BeforeValidator(_as_tuple)
LowerCase = BeforeValidator(_lower)

Count = Annotated[int, Field(ge=0, lt=2**31)]
Size = Annotated[int, Field(ge=1, lt=2**31)]
Sizes = Annotated[tuple[Size, ...], PerAxis]
Axes = Annotated[tuple[int, ...], Field(min_length=1), AsTuple]
Number = Annotated[float, Field(ge=-_LARGEST_FLOAT32, le=_LARGEST_FLOAT32)]
NonNegative = Annotated[float, Field(ge=0, le=_LARGEST_FLOAT32)]
Constant = Annotated[Any, AfterValidator(_require_numbers)]
"""A number, or an array as nested lists."""
Flag = Annotated[bool, BeforeValidator(_as_bool)]
DataFormat = Annotated[Literal["channels_last", "channels_first"], BeforeValidator(_data_format)]


class Result(NamedTuple):
    """A layer's output shape and the shapes of its weights."""

    shape: Shape
    weights: Weights


def default(value: Any) -> Any:
    """A field whose default is written as in a config, and validated like a given value."""
    return Field(value, validate_default=True)


class Arguments(BaseModel):
    """A layer's arguments, with Keras's defaults."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    keeps_mask: ClassVar[bool] = False
    """Whether a mask passes through the layer."""
    integers: ClassVar[Literal["refused", "kept", "converted"]] = "refused"
    """What the layer does with an input of integers."""

    kind: str = Field(alias="layer_name")
    trainable: Flag = True
    dtype: Annotated[Literal["float32"] | None, BeforeValidator(_policy_name)] = None

    @model_validator(mode="before")
    @classmethod
    def _without_ignored(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: value
            for key, value in given.items()
            if key not in _IGNORED and not key.endswith(_IGNORED_ENDINGS)
        }

    def apply(self, *shapes: Shape) -> Result:
        """The result for inputs of these shapes. Raises Obstacle if the layer cannot take them."""
        return Result(shapes[0], {})


class Spatial(Arguments):
    """A layer over the spatial axes of an input that also has channels."""

    data_format: DataFormat = "channels_last"

    @property
    def rank(self) -> int:
        return rank_of(self.kind)

    def split(self, shape: Shape) -> tuple[Shape, int]:
        """The spatial lengths and the number of channels."""
        if len(shape) != self.rank + 1:
            raise Obstacle(f"it needs an input of {self.rank + 1} axes, but gets the shape {shape}")
        if self.data_format == "channels_first":
            return shape[1:], shape[0]
        return shape[:-1], shape[-1]

    def join(self, lengths: Sequence[int], channels: int) -> Shape:
        """The inverse of `split`."""
        if self.data_format == "channels_first":
            return (channels, *lengths)
        return (*lengths, channels)


def positive_axes(axes: Sequence[int], shape: Shape) -> tuple[int, ...]:
    """Resolves negative axes. Raises Obstacle for the batch axis, a repeat, or one out of range."""
    count = len(shape) + 1
    found = tuple(axis % count for axis in axes if -count < axis < count and axis)
    if len(set(found)) != len(axes):
        raise Obstacle(f"its axis must name different axes of an example of the shape {shape}")
    return found
