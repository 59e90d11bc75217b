"""Modules for Operator, Reduce, Slice and Normalization. They take tensors in Keras's layout."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs import operators as specs
from tasks_data.models.layer_specs.base import Shape
from tasks_data.models.layer_specs.normalization import Normalization as NormalizationSpec

_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "abs": torch.abs,
    "cos": torch.cos,
    "gelu_tanh": partial(nn.functional.gelu, approximate="tanh"),
    "hard_silu": lambda x: x * nn.functional.relu6(x + 3) / 6,
    "log": torch.log,
    "negative": torch.neg,
    "rsqrt": torch.rsqrt,
    "sin": torch.sin,
    "sqrt": torch.sqrt,
    "square": torch.square,
    "add": torch.add,
    "divide": torch.div,
    "matmul": torch.matmul,
    "matmul_transposed": lambda a, b: a @ b.transpose(-1, -2),
    # The first of equal operands gets the whole gradient, as in Keras.
    "maximum": lambda a, b: torch.where(a < b, b, a),
    "minimum": lambda a, b: torch.where(a > b, b, a),
    "multiply": torch.mul,
    "power": torch.pow,
    "subtract": torch.sub,
}
_REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "max": torch.amax,
    "mean": torch.mean,
    "min": torch.amin,
    "sum": torch.sum,
}
_LEAST_DEVIATION = 1e-7


class Operator(nn.Module):
    constant: Tensor | None

    def __init__(self, arguments: specs.Operator) -> None:
        super().__init__()
        self.function, self.constant_first = arguments.function, arguments.constant_first
        given = arguments.constant
        self.register_buffer("constant", None if given is None else _tensor(given))

    def forward(self, *inputs: Tensor) -> Tensor:
        operands = list(inputs)
        if self.constant is not None:
            operands.insert(0 if self.constant_first else 1, self.constant)
        return _FUNCTIONS[self.function](*operands)

    def extra_repr(self) -> str:
        return self.function


class Reduce(nn.Module):
    def __init__(self, arguments: specs.Reduce) -> None:
        super().__init__()
        self.function, self.dims, self.keepdim = (
            arguments.function,
            arguments.axis,
            arguments.keepdims,
        )

    def forward(self, x: Tensor) -> Tensor:
        return _REDUCTIONS[self.function](x, self.dims, self.keepdim)

    def extra_repr(self) -> str:
        return f"{self.function}, dims={self.dims}"


class Slice(nn.Module):
    def __init__(self, arguments: specs.Slice) -> None:
        super().__init__()
        self.index = specs.batch_index(arguments.index)

    def forward(self, x: Tensor) -> Tensor:
        return x[self.index]


class Normalization(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, arguments: NormalizationSpec, shape: Shape) -> None:
        super().__init__()
        self.invert = arguments.invert
        mean, variance = map(_tensor, arguments.statistics(shape))
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", variance.sqrt().clamp(min=_LEAST_DEVIATION))

    def forward(self, x: Tensor) -> Tensor:
        return self.mean + x * self.deviation if self.invert else (x - self.mean) / self.deviation


def _tensor(values: object) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))
