"""Activations, as layers and as the argument `activation`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Axes,
    Flag,
    NonNegative,
    Number,
    Obstacle,
    Result,
    Shape,
    positive_axes,
)


class _Activating(Arguments):
    keeps_mask: ClassVar = True


class ReLU(_Activating):
    max_value: NonNegative | None = None
    negative_slope: NonNegative = 0
    threshold: NonNegative = 0


class ThresholdedReLU(_Activating):
    theta: NonNegative = 1


class LeakyReLU(_Activating):
    alpha: Number = 0.3


class ELU(_Activating):
    alpha: Number = 1


class Softmax(_Activating):
    axis: Axes = (-1,)
    robust_masking: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        positive_axes(self.axis, shapes[0])
        return Result(shapes[0], {})


class PReLU(_Activating):
    shared_axes: Annotated[tuple[int, ...], AsTuple] | None = None

    def apply(self, *shapes: Shape) -> Result:
        shape, shared = shapes[0], self.shared_axes or ()
        if not all(1 <= axis <= len(shape) for axis in shared):
            raise Obstacle(f"its shared_axes must be from 1 to {len(shape)}")
        alpha = tuple(1 if axis in shared else length for axis, length in enumerate(shape, 1))
        return Result(shape, {"alpha": alpha})


_LAYERS = {kind.__name__: kind for kind in (ReLU, ThresholdedReLU, LeakyReLU, ELU, Softmax)}


def _layer_or_name(value: Any) -> Any:
    """Keras also takes a layer as an activation, by its class's name or with its config."""
    if isinstance(value, str) and value in _LAYERS:
        value = {"class_name": value}
    if isinstance(value, dict):
        kind = value.get("class_name")
        if kind not in _LAYERS:
            raise ValueError("is not an activation without weights")
        return _LAYERS[kind].model_validate(value.get("config", {}) | {"layer_name": kind})
    return "linear" if value is None else value


FunctionName = Literal[
    "elu", "exponential", "gelu", "hard_sigmoid", "leaky_relu", "linear", "log_softmax", "mish",
    "relu", "relu6", "selu", "sigmoid", "silu", "softmax", "softplus", "softsign", "swish", "tanh",
]  # fmt: skip
Function = Annotated[
    FunctionName | ReLU | ThresholdedReLU | LeakyReLU | ELU | Softmax,
    BeforeValidator(_layer_or_name),
]


class Activated(Arguments):
    """A layer that ends with its `activation`."""

    activation: Function = "linear"

    def activate(self, shape: Shape) -> Shape:
        return shape if isinstance(self.activation, str) else self.activation.apply(shape).shape


class Activation(Activated):
    keeps_mask: ClassVar = True

    activation: Function

    def apply(self, *shapes: Shape) -> Result:
        return Result(self.activate(shapes[0]), {})
