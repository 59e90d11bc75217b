"""Keras's activations as PyTorch modules, with Keras's gradient where one has a corner."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs import activations as specs
from tasks_data.models.layer_specs.base import Shape, positive_axes
from tasks_data.torch.layouts import Layout

_SELU_SCALE = 1.0507009873554805


class Exponential(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.exp()


class HardSigmoid(nn.Module):
    """Keras 2's hard sigmoid, whose slope is 1/5 where `nn.Hardsigmoid` has 1/6."""

    def forward(self, x: Tensor) -> Tensor:
        return _clip(x * 0.2 + 0.5, 1.0)


class SELU(nn.SELU):
    """SELU with the positive side's gradient at 0, where `nn.SELU` has the negative side's."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.where(x < 0, torch.selu(x), x * _SELU_SCALE)


class GeneralReLU(nn.Module):
    """Keras's ReLU layer with any of its arguments."""

    def __init__(self, max_value: float | None, negative_slope: float, threshold: float) -> None:
        super().__init__()
        self.max_value, self.negative_slope, self.threshold = max_value, negative_slope, threshold

    def forward(self, x: Tensor) -> Tensor:
        y = nn.functional.threshold(x, self.threshold, 0.0)
        if self.max_value == 6 and not self.threshold:  # TensorFlow's relu6 has no gradient at 6.
            y = nn.functional.relu6(x)
        elif self.max_value is not None:
            y = _clip(y, self.max_value)
        if self.negative_slope:
            y = y - self.negative_slope * torch.relu(self.threshold - x)
        return y

    def extra_repr(self) -> str:
        slope = f"negative_slope={self.negative_slope}"
        return f"max_value={self.max_value}, {slope}, threshold={self.threshold}"


class PReLU(nn.Module):
    """Unlike `nn.PReLU`, its slopes may vary along any dimension, and its gradient at 0 is 0."""

    def __init__(self, shape: Shape, device: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape, device=device))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x) - self.weight * torch.relu(-x)


class JointSoftmax(nn.Module):
    """A softmax over several dimensions at once."""

    def __init__(self, dims: tuple[int, ...]) -> None:
        super().__init__()
        self.dims = dims

    def forward(self, x: Tensor) -> Tensor:
        return (x - x.logsumexp(self.dims, keepdim=True)).exp()


_BY_NAME: dict[str, Callable[[], nn.Module]] = {
    "elu": nn.ELU,
    "exponential": Exponential,
    "gelu": nn.GELU,
    "hard_sigmoid": HardSigmoid,
    "leaky_relu": partial(nn.LeakyReLU, 0.2),
    "mish": nn.Mish,
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "selu": SELU,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "softsign": nn.Softsign,
    "swish": nn.SiLU,
    "tanh": nn.Tanh,
}


def activation_modules(function: specs.Function, shape: Shape, layout: Layout) -> list[nn.Module]:
    """The module for a tensor of this shape and layout, or none for `linear`."""
    match function:
        case "linear":
            return []
        case "softmax":
            return [nn.Softmax(layout.index(len(shape)))]
        case "log_softmax":
            return [nn.LogSoftmax(layout.index(len(shape)))]
        case specs.Softmax():
            dims = tuple(layout.index(axis) for axis in positive_axes(function.axis, shape))
            return [JointSoftmax(dims) if len(dims) > 1 else nn.Softmax(dims[0])]
        case specs.ReLU():
            return [_relu(function.max_value, function.negative_slope, function.threshold)]
        case specs.ThresholdedReLU():
            return [_relu(None, 0, function.theta)]
        case specs.LeakyReLU():
            return [_relu(None, function.alpha, 0)]
        case specs.ELU():
            return [nn.ELU(function.alpha)]
    return [_BY_NAME[function]()]


def _relu(max_value: float | None, slope: float, threshold: float) -> nn.Module:
    if max_value is None and not threshold:
        return nn.LeakyReLU(slope) if slope else nn.ReLU()
    if max_value is None and not slope:
        return nn.Threshold(threshold, 0.0)
    if max_value == 6 and not slope and not threshold:
        return nn.ReLU6()
    return GeneralReLU(max_value, slope, threshold)


def _clip(x: Tensor, top: float) -> Tensor:
    """Clips to the range from 0 to `top`. As in TensorFlow, the gradient passes at both ends."""
    return torch.where(x < 0, 0.0, torch.where(x > top, top, x))
