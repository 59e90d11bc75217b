"""Modules without parameters for what Keras does and `torch.nn` has no module for."""

from collections.abc import Callable, Sequence
from functools import reduce

import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs.base import Shape


class Permute(nn.Module):
    """Reorders the dimensions, without a copy."""

    def __init__(self, dims: Sequence[int]) -> None:
        super().__init__()
        self.dims = tuple(dims)

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(self.dims)

    def extra_repr(self) -> str:
        return str(self.dims)


class Cast(nn.Module):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, x: Tensor) -> Tensor:
        return x.to(self.dtype)

    def extra_repr(self) -> str:
        return str(self.dtype)


class Rescaling(nn.Module):
    """`scale` and `offset` hold one number, or one for each place on the last dimension."""

    def __init__(self, scale: tuple[float, ...], offset: tuple[float, ...]) -> None:
        super().__init__()
        self.scale, self.offset = scale, offset

    def forward(self, x: Tensor) -> Tensor:
        scale, offset = (
            v[0] if len(v) == 1 else x.new_tensor(v) for v in (self.scale, self.offset)
        )
        return x * scale + offset

    def extra_repr(self) -> str:
        return f"scale={self.scale}, offset={self.offset}"


class ZeroUpsample2d(nn.Module):
    """Puts zeros after each pixel, as the stride of a transposed convolution does."""

    def __init__(self, stride: Shape) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = self.stride
        cells = nn.functional.pad(x[..., None, :, None], (0, columns - 1, 0, 0, 0, rows - 1))
        return cells.flatten(-2).flatten(-3, -2)


class GlobalMaxPool(nn.Module):
    """Global max pooling in which equal maxima share the gradient, unlike in PyTorch's own."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.dims = tuple(range(2, rank + 2))

    def forward(self, x: Tensor) -> Tensor:
        return x.amax(self.dims, keepdim=True)


class MaskedAvgPool1d(nn.Module):
    """The mean of (batch, channels, steps) over the steps that all the masks keep."""

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        if not masks:
            return x.mean(2, keepdim=True)
        mask = reduce(torch.logical_and, masks).unsqueeze(1)
        return (x * mask).sum(2, keepdim=True) / mask.sum(2, keepdim=True)


class PaddedAvgPool3d(nn.Module):
    """Average pooling that ignores padding, for inputs too small for `nn.AvgPool3d`'s kernel."""

    def __init__(self, size: Shape, stride: Shape, padding: Shape) -> None:
        super().__init__()
        self.size, self.stride, self.padding = size, stride, padding

    def forward(self, x: Tensor) -> Tensor:
        return self._pool(x) / self._pool(torch.ones_like(x[:1, :1]))

    def _pool(self, x: Tensor) -> Tensor:
        return nn.functional.avg_pool3d(nn.functional.pad(x, self.padding), self.size, self.stride)


class SharedDropout(nn.Dropout):
    """Keeps or drops together all values along the dimensions that are marked as shared."""

    def __init__(self, p: float, shared: Sequence[bool]) -> None:
        super().__init__(p)
        self.index = tuple(slice(1) if is_shared else slice(None) for is_shared in shared)

    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(torch.ones_like(x[self.index])) if self.training else x


class GaussianNoise(nn.Module):
    def __init__(self, stddev: float) -> None:
        super().__init__()
        self.stddev = stddev

    def forward(self, x: Tensor) -> Tensor:
        return x + self.stddev * torch.randn_like(x) if self.training else x


class GaussianDropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.stddev = (rate / (1 - rate)) ** 0.5

    def forward(self, x: Tensor) -> Tensor:
        return x * (1 + self.stddev * torch.randn_like(x)) if self.training else x


class Add(nn.Module):
    def forward(self, *inputs: Tensor) -> Tensor:
        return reduce(torch.add, inputs)


class Subtract(nn.Module):
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return first - second


class Multiply(nn.Module):
    def forward(self, *inputs: Tensor) -> Tensor:
        return reduce(torch.mul, inputs)


class Average(nn.Module):
    def forward(self, *inputs: Tensor) -> Tensor:
        return reduce(torch.add, inputs) / len(inputs)


class Maximum(nn.Module):
    """The elementwise maximum. The first of equal inputs gets the whole gradient, as in Keras."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return reduce(lambda a, b: torch.where(a < b, b, a), inputs)


class Minimum(nn.Module):
    """The elementwise minimum. The first of equal inputs gets the whole gradient, as in Keras."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return reduce(lambda a, b: torch.where(a > b, b, a), inputs)


class Concatenate(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.cat(inputs, self.dim)

    def extra_repr(self) -> str:
        return f"dim={self.dim}"


class MultiInput(nn.Module):
    """A module of several inputs, with a module before each input and one after the result."""

    def __init__(self, before: Sequence[nn.Module], merge: nn.Module, after: nn.Module) -> None:
        super().__init__()
        self.before, self.merge, self.after = nn.ModuleList(before), merge, after

    def forward(self, *inputs: Tensor) -> Tensor:
        prepared = [module(x) for module, x in zip(self.before, inputs, strict=False)]
        return self.after(self.merge(*prepared))


ELEMENTWISE: dict[str, Callable[[], nn.Module]] = {
    kind.__name__: kind for kind in (Add, Average, Maximum, Minimum, Multiply, Subtract)
}
