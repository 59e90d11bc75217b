"""Assembles convolutions, pooling and the other layers over spatial axes."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from tasks_data.models.layer_specs import convolutions, noise, pooling, reshaping
from tasks_data.models.layer_specs.base import Spatial
from tasks_data.models.layer_specs.windows import Window
from tasks_data.torch.assembly import Assembly, Binding, pad_argument
from tasks_data.torch.layouts import keras_layout
from tasks_data.torch.modules import GlobalMaxPool, MaskedAvgPool1d, PaddedAvgPool3d, ZeroUpsample2d

_FEW_CHANNELS = 16
"""On fewer than a processor's vector holds, oneDNN's gradient of a strided convolution with a
kernel of size 1 corrupts memory. There a module before it takes the stride.
"""


def add_spatial(layer: Assembly, arguments: Spatial) -> None:
    layer.arrange_channels_first(arguments)
    match arguments:
        case convolutions.ConvTranspose():
            _add_transposed(layer, arguments)
        case convolutions.DepthwiseConv():
            _add_depthwise(layer, arguments)
        case convolutions.Conv():
            _add_convolution(layer, arguments)
        case pooling.Pooling():
            _add_pooling(layer, arguments)
        case pooling.GlobalPooling():
            _add_global_pooling(layer, arguments)
        case reshaping.Bordering():
            layer.pad(arguments.margins)
        case reshaping.UpSampling():
            # "nearest" rounds some indices down for factors such as 41.
            mode = "bilinear" if arguments.interpolation == "bilinear" else "nearest-exact"
            layer.add(nn.Upsample(scale_factor=arguments.size, mode=mode))
        case noise.SpatialDropout():
            layer.add(_of_rank("Dropout", arguments)(arguments.rate))
        case _:
            raise TypeError(f"{arguments.kind} has no PyTorch form.")


def _of_rank(name: str, arguments: Spatial) -> Any:
    return getattr(nn, f"{name}{arguments.rank}d")


def _margins(windows: Sequence[Window], lengths: Sequence[int]) -> list[tuple[int, int]]:
    return [window.margins(length) for window, length in zip(windows, lengths, strict=True)]


def _kernel_order(rank: int) -> tuple[int, ...]:
    return (rank + 1, rank, *range(rank))


def _add_convolution(layer: Assembly, arguments: convolutions.Conv) -> None:
    module = _add_window(layer, arguments, arguments.filters, arguments.groups, arguments.use_bias)
    layer.bindings["kernel"] = Binding(module, "weight", _kernel_order(arguments.rank))
    layer.bindings["bias"] = Binding(module, "bias")


def _add_depthwise(layer: Assembly, arguments: convolutions.DepthwiseConv) -> None:
    rank, channels = arguments.rank, arguments.split(layer.input_shape)[1]
    between = channels * arguments.depth_multiplier
    has_bias = arguments.use_bias and not isinstance(arguments, convolutions.SeparableConv)
    module = _add_window(layer, arguments, between, channels, has_bias)
    layer.bindings["depthwise_kernel"] = Binding(module, "weight", (rank, rank + 1, *range(rank)))
    if isinstance(arguments, convolutions.SeparableConv):
        module = _of_rank("Conv", arguments)(
            between, arguments.filters, 1, bias=arguments.use_bias, device=layer.device
        )
        layer.add(module)
        layer.bindings["pointwise_kernel"] = Binding(module, "weight", _kernel_order(rank))
    layer.bindings["bias"] = Binding(module, "bias")


def _add_window(
    layer: Assembly, arguments: convolutions.Convolving, filters: int, groups: int, bias: bool
) -> nn.Module:
    """Adds a convolution and returns it. Uneven padding becomes a module before it."""
    lengths, channels = arguments.split(layer.input_shape)
    margins = _margins(arguments.windows, lengths)
    is_even = all(before == after for before, after in margins)
    if not is_even:
        layer.pad(margins)
    strides = arguments.strides
    if _needs_own_stride(arguments, channels // groups):
        layer.add(_of_rank("AvgPool", arguments)(1, strides))
        strides = (1,) * arguments.rank
    module = _of_rank("Conv", arguments)(
        channels,
        filters,
        arguments.kernel_size,
        stride=strides,
        padding=tuple(before if is_even else 0 for before, _ in margins),
        dilation=arguments.dilation_rate,
        groups=groups,
        bias=bias,
        device=layer.device,
    )
    layer.add(module)
    return module


def _needs_own_stride(arguments: convolutions.Convolving, channels: int) -> bool:
    return max(arguments.kernel_size) == 1 < max(arguments.strides) and channels < _FEW_CHANNELS


def _add_transposed(layer: Assembly, arguments: convolutions.ConvTranspose) -> None:
    lengths, channels = arguments.split(layer.input_shape)
    wanted = arguments.output_lengths(lengths)
    padding = [before for before, _ in _margins(arguments.windows, wanted)]
    missing = [
        goal - ((length - 1) * window.stride + window.span - 2 * cut)
        for goal, length, window, cut in zip(
            wanted, lengths, arguments.windows, padding, strict=True
        )
    ]
    strides = arguments.strides
    if _needs_own_stride(arguments, arguments.filters):
        layer.add(ZeroUpsample2d(strides))
        missing = [count - (stride - 1) for count, stride in zip(missing, strides, strict=True)]
        strides = (1,) * arguments.rank
    module = _of_rank("ConvTranspose", arguments)(
        channels,
        arguments.filters,
        arguments.kernel_size,
        stride=strides,
        padding=tuple(padding),
        output_padding=tuple(max(count, 0) for count in missing),
        dilation=arguments.dilation_rate,
        bias=arguments.use_bias,
        device=layer.device,
    )
    layer.add(module)
    layer.pad([(0, min(count, 0)) for count in missing])
    layer.bindings["kernel"] = Binding(module, "weight", _kernel_order(arguments.rank))
    layer.bindings["bias"] = Binding(module, "bias")


def _add_pooling(layer: Assembly, arguments: pooling.Pooling) -> None:
    """Adds a pooling module. It does its own padding, equal at both ends, so as to ignore it.

    Where Keras pads one more at the end, `ceil_mode` keeps the last window. With a stride of 1 it
    does not, so both ends get the larger margin and the first window is cut.
    """
    lengths, _ = arguments.split(layer.input_shape)
    size, strides = arguments.pool_size, arguments.strides or arguments.pool_size
    margins = _margins(arguments.windows, lengths)
    is_average = isinstance(arguments, pooling.AveragePooling)
    if is_average and arguments.rank == 3 and any(map(int.__lt__, lengths, size)):
        layer.add(PaddedAvgPool3d(size, strides, pad_argument(margins)))
        return
    axes = list(zip(margins, strides, strict=True))
    options = {
        "padding": tuple(after if stride == 1 else before for (before, after), stride in axes),
        "ceil_mode": any(before != after and stride > 1 for (before, after), stride in axes),
    }
    if is_average:
        layer.add(_of_rank("AvgPool", arguments)(size, strides, count_include_pad=False, **options))
    else:
        layer.add(_of_rank("MaxPool", arguments)(size, strides, **options))
    layer.pad([(before - after if stride == 1 else 0, 0) for (before, after), stride in axes])


def _add_global_pooling(layer: Assembly, arguments: pooling.GlobalPooling) -> None:
    if layer.spec.mask_sources:
        layer.add(MaskedAvgPool1d())
    elif isinstance(arguments, pooling.GlobalAveragePooling):
        layer.add(_of_rank("AdaptiveAvgPool", arguments)(1))
    else:
        layer.add(GlobalMaxPool(arguments.rank))
    if not arguments.keepdims:
        layer.add(nn.Flatten())
        layer.layout = keras_layout(1)
