"""Fills tables in the fork server, which each child would otherwise do."""

from collections import abc
from types import FunctionType, NoneType

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.python.framework import op_def_registry, ops
from tensorflow.python.framework.composite_tensor import CompositeTensor
from tensorflow.python.ops.resource_variable_ops import ResourceVariable
from tf_keras.src.engine.keras_tensor import KerasTensor
from tf_keras.src.saving.serialization_lib import Config

from tasks_data.tensorflow.layers import recording_layer_class

_COMMON_LAYERS = (
    "Activation Add AveragePooling2D BatchNormalization Conv2D Dense Dropout Flatten "
    "GlobalAveragePooling2D MaxPooling2D ReLU"
)


def warm_up() -> None:
    """Does that work once. Nothing here may run an op or start a thread."""
    op_def_registry.get("Const")  # The first look-up registers every op.
    _fill_subclass_caches()
    # It slows every eager call, and we trim tracebacks ourselves.
    tf.debugging.disable_traceback_filtering()


def _fill_subclass_caches() -> None:
    """The first check of a class against an abstract one walks all of the latter's subclasses.

    Any import that registers a subclass empties the caches, so this comes after all imports.
    """
    initializers = keras.initializers
    kinds = (
        *(NoneType, FunctionType, bool, int, float, str, bytes, list, tuple, dict, set, np.ndarray),
        *(tf.TensorShape, tf.TensorSpec, tf.DType, ops.EagerTensor, ops.SymbolicTensor),
        *(ResourceVariable, KerasTensor, Config, keras.layers.InputSpec, keras.layers.InputLayer),
        *(initializers.GlorotUniform, initializers.HeNormal, initializers.Ones, initializers.Zeros),
        *(recording_layer_class(name, False) for name in _COMMON_LAYERS.split()),
    )
    abstract = (
        *(abc.Mapping, abc.MappingView, abc.MutableMapping, abc.Sequence),
        *(tf.Variable, tf.TypeSpec, CompositeTensor, keras.metrics.Metric),
    )
    for kind in kinds:
        for base in abstract:
            issubclass(kind, base)
