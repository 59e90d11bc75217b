"""Imports modules and fills tables in the fork server, which each child would otherwise do."""

import importlib
from collections import abc
from types import FunctionType, NoneType

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

_MODULES = (
    "tasks_data.tensorflow.dataset",
    "tasks_data.tensorflow.model",
    "tf_keras.src.engine.base_layer_v1",
)


def warm_up() -> None:
    """Does that work once. Nothing here may run an op or start a thread."""
    for module in _MODULES:
        importlib.import_module(module)
    op_def_registry.get("Const")  # The first look-up registers every op.
    # The first check of a class against an abstract one walks all of the latter's subclasses.
    plain = (NoneType, FunctionType, bool, int, float, str, bytes, list, tuple, dict, set)
    classes = [tf.Variable, tf.keras.initializers.Initializer, tf.keras.layers.Layer]
    for kind in classes:
        classes += type.__subclasses__(kind)
    for kind in (*classes, *plain, tf.TensorShape, tf.DType):
        for abstract in (abc.Mapping, abc.MappingView, abc.MutableMapping, abc.Sequence):
            issubclass(kind, abstract)
    # It slows every eager call, and we trim tracebacks ourselves.
    tf.debugging.disable_traceback_filtering()
