"""Layers for the tensor operations that Keras has no layer for. None passes on a mask."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tasks_data.models.layer_specs.operators import batch_index

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": tf.abs,
    "cos": tf.cos,
    "gelu_tanh": partial(tf.nn.gelu, approximate=True),
    "hard_silu": lambda x: x * tf.nn.relu6(x + 3) / 6,
    "log": tf.math.log,
    "negative": tf.negative,
    "rsqrt": tf.math.rsqrt,
    "sin": tf.sin,
    "sqrt": tf.sqrt,
    "square": tf.square,
    "add": tf.add,
    "divide": tf.divide,
    "matmul": tf.matmul,
    "matmul_transposed": partial(tf.matmul, transpose_b=True),
    "maximum": tf.maximum,
    "minimum": tf.minimum,
    "multiply": tf.multiply,
    "power": tf.pow,
    "subtract": tf.subtract,
}
_REDUCTIONS = {
    "max": tf.reduce_max,
    "mean": tf.reduce_mean,
    "min": tf.reduce_min,
    "sum": tf.reduce_sum,
}


class Operator(keras.layers.Layer):
    """A function of one tensor, of two, or of a tensor and a constant."""

    def __init__(
        self, function: str, constant: Any = None, constant_first: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.function, self.constant_first = function, constant_first
        self.constant = None if constant is None else np.array(constant, np.float32)

    def call(self, inputs: Any) -> Any:
        tensors = [tf.cast(x, self.compute_dtype) for x in tf.nest.flatten(inputs)]
        operands = list(tensors)
        if self.constant is not None:
            constant = tf.constant(self.constant, self.compute_dtype)
            operands.insert(0 if self.constant_first else 1, constant)
        result = _FUNCTIONS[self.function](*operands)
        mixes_rows = self.function.startswith("matmul") and operands[-1] is tensors[-1]
        if any(x.shape.rank != result.shape.rank for x in tensors) or (
            mixes_rows and result.shape.rank < 3
        ):
            raise ValueError(f"{self.function} would mix the examples of a batch")
        return result

    def get_config(self) -> dict[str, Any]:
        constant = None if self.constant is None else self.constant.tolist()
        own = {"function": self.function, "constant_first": self.constant_first}
        return super().get_config() | own | {"constant": constant}


class Reduce(keras.layers.Layer):
    """The mean, sum, maximum or minimum over some axes."""

    def __init__(self, function: str, axis: Any, keepdims: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.function, self.axis, self.keepdims = function, np.ravel(axis), keepdims

    def call(self, inputs: Any) -> Any:
        if np.any(self.axis % inputs.shape.rank == 0):
            raise ValueError(f"{self.function} would mix the examples of a batch")
        return _REDUCTIONS[self.function](inputs, self.axis.tolist(), bool(self.keepdims))

    def get_config(self) -> dict[str, Any]:
        own = {"function": self.function, "axis": self.axis.tolist(), "keepdims": self.keepdims}
        return super().get_config() | own


class Slice(keras.layers.Layer):
    """Indexes each example. A part is a position, [start, stop, step], "..." or None."""

    def __init__(self, index: list[Any], **options: Any) -> None:
        super().__init__(**options)
        # Bypasses Keras's attribute tracking, which would wrap the lists.
        object.__setattr__(self, "index", index)

    def call(self, inputs: Any) -> Any:
        return inputs[batch_index(self.index)]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"index": self.index}
