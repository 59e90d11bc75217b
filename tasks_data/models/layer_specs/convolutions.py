"""Convolutions: plain, depthwise, separable and transposed."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from tasks_data.models.layer_specs.activations import Activated
from tasks_data.models.layer_specs.base import (
    Count,
    Flag,
    LowerCase,
    Obstacle,
    PerAxis,
    Result,
    Shape,
    Size,
    Sizes,
    Spatial,
    Weights,
    default,
)
from tasks_data.models.layer_specs.windows import Window


class Convolving(Spatial, Activated):
    """The arguments and the shape rules that all kinds of convolution share."""

    kernel_size: Sizes
    strides: Sizes = default(1)
    dilation_rate: Sizes = default(1)
    padding: Annotated[Literal["valid", "same", "causal"], LowerCase] = "valid"
    use_bias: Flag = True

    @property
    def windows(self) -> list[Window]:
        axes = zip(self.kernel_size, self.dilation_rate, self.strides, strict=True)
        return [Window((size - 1) * rate + 1, stride, self.padding) for size, rate, stride in axes]

    def apply(self, *shapes: Shape) -> Result:
        lengths, channels = self.split(shapes[0])
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            raise Obstacle("its strides and its dilation_rate cannot both be above 1")
        if self.padding == "causal" and self.rank > 1:
            raise Obstacle("its padding can be causal only in one dimension")
        filters, kernels = self.kernels(channels)
        shape = self.activate(self.join(self.output_lengths(lengths), filters))
        return Result(shape, kernels | ({"bias": (filters,)} if self.use_bias else {}))

    def output_lengths(self, lengths: Shape) -> list[int]:
        return [w.output_length(n) for w, n in zip(self.windows, lengths, strict=True)]

    def kernels(self, channels: int) -> tuple[int, Weights]:
        """The number of output channels, and the weights other than the bias."""
        raise NotImplementedError


class Conv(Convolving):
    filters: Size
    groups: Annotated[Size, BeforeValidator(lambda groups: groups or 1)] = 1

    def kernels(self, channels: int) -> tuple[int, Weights]:
        if channels % self.groups or self.filters % self.groups:
            raise Obstacle(f"its groups must divide its filters and its {channels} input channels")
        return self.filters, {"kernel": (*self.kernel_size, channels // self.groups, self.filters)}


class DepthwiseConv(Convolving):
    depth_multiplier: Size = 1
    groups: Literal[1] = 1

    def kernels(self, channels: int) -> tuple[int, Weights]:
        kernel = (*self.kernel_size, channels, self.depth_multiplier)
        return channels * self.depth_multiplier, {"depthwise_kernel": kernel}


class SeparableConv(DepthwiseConv):
    filters: Size

    def kernels(self, channels: int) -> tuple[int, Weights]:
        between, depthwise = super().kernels(channels)
        pointwise = (*(1,) * self.rank, between, self.filters)
        return self.filters, depthwise | {"pointwise_kernel": pointwise}


class ConvTranspose(Convolving):
    """The gradient of a convolution, with this padding, from the output to the input."""

    filters: Size
    output_padding: Annotated[tuple[Count, ...], PerAxis] | None = None
    groups: Literal[1] = 1

    def kernels(self, channels: int) -> tuple[int, Weights]:
        return self.filters, {"kernel": (*self.kernel_size, self.filters, channels)}

    def output_lengths(self, lengths: Shape) -> list[int]:
        extras = self.output_padding or (None,) * self.rank
        axes = zip(self.windows, lengths, extras, strict=True)
        return [_transposed_length(*axis) for axis in axes]


def _transposed_length(window: Window, length: int, extra: int | None) -> int:
    span, stride, is_same = window.span, window.stride, window.padding == "same"
    if extra is None:
        return length * stride + (0 if is_same else max(span - stride, 0))
    result = (length - 1) * stride + (span % 2 if is_same else span) + extra
    if extra >= stride or window.output_length(result) != length:
        raise Obstacle("its output_padding does not fit its kernel_size and strides")
    return result
