"""Computes a convolution with a kernel of size 1 and a stride as one without the stride.

On few channels, oneDNN's gradient of the strided one corrupts memory. The layer keeps its class,
settings, weights and values.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras


def is_strided_pointwise(arguments: Mapping[str, Any]) -> bool:
    """Whether a layer with these arguments needs `call_without_stride`.

    A convolution with groups does not, since Keras runs it with XLA and not with oneDNN.
    """
    sizes, strides = (np.ravel(arguments.get(key, 1)) for key in ("kernel_size", "strides"))
    is_pointwise = "kernel_size" in arguments and np.all(sizes == 1)
    return bool(is_pointwise and np.any(strides != 1) and arguments.get("groups") in (None, 1))


@tf.autograph.experimental.do_not_convert
def call_without_stride(base: Any, layer: Any, inputs: Any) -> Any:
    """Computes `base.call(layer, inputs)` with a stride of 1, for any kind of convolution."""
    first_axis = inputs.shape.rank - layer.rank - (layer.data_format == "channels_last")
    unstrided = object.__new__(base)
    vars(unstrided).update(vars(layer), strides=(1,) * layer.rank, output_padding=None)
    for index, stride in enumerate(layer.strides):
        axis = first_axis + index
        if isinstance(layer, keras.layers.Conv2DTranspose):
            cut = stride - 1 - layer.output_padding[index] if layer.output_padding else 0
            inputs = _spread(inputs, axis, stride, cut)
        else:
            inputs = inputs[(*[slice(None)] * axis, slice(None, None, stride))]
    return base.call(unstrided, inputs)


def _spread(inputs: Any, axis: int, stride: int, cut: int) -> Any:
    """Inserts `stride` - 1 zeros after each position on the axis, and drops the last `cut`."""
    positions = tf.range((inputs.shape[axis] or tf.shape(inputs)[axis]) * stride - cut)
    is_kept = tf.reshape(positions % stride == 0, [-1] + [1] * (inputs.shape.rank - axis - 1))
    return tf.where(is_kept, tf.gather(inputs, positions // stride, axis=axis), 0)
