"""Restores names of Python 3.6, NumPy 1.18 and TensorFlow 2.2 that were removed or changed."""

import collections.abc
import fractions
import functools
import importlib
import inspect
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras

from tasks_data.tensorflow.keras_paths import unify_keras_paths

_NUMPY = {
    **{kind.__name__: kind for kind in (int, float, complex, object, str)},
    **dict.fromkeys(("Inf", "Infinity", "PINF", "infty"), np.inf),
    **dict.fromkeys(("NAN", "NaN"), np.nan),
    "NINF": -np.inf,
    "alltrue": np.all,
    "asfarray": lambda values, dtype=np.float64: np.asarray(values, dtype),
    "asscalar": lambda array: array.item(),
    "bool8": np.bool_,
    "complex_": np.complex128,
    "cumproduct": np.cumprod,
    "float_": np.float64,
    "in1d": lambda values, among, **options: np.isin(values, among, **options).ravel(),
    "mat": np.asmatrix,
    "math": math,
    "product": np.prod,
    "round_": np.round,
    "row_stack": np.vstack,
    "sometrue": np.any,
    "string_": np.bytes_,
    "trapz": np.trapezoid,
    "unicode": str,
    "unicode_": np.str_,
}
_OPTIMIZERS = ("SGD", "Adam", "Adadelta", "Adagrad", "Adamax", "Ftrl", "Nadam", "RMSprop")
_LATER_OPTIONS = {"weight_decay", "use_ema", "ema_momentum", "jit_compile"}


@functools.cache
def restore(submission: Path) -> None:
    """Patches those modules in this process.

    `submission` is the folder of the submission's code.
    """
    _add_missing(np, _NUMPY)
    _add_missing(
        collections, {name: getattr(collections.abc, name) for name in collections.abc.__all__}
    )
    _add_missing(fractions, {"gcd": math.gcd})
    _add_missing(inspect, {"getargspec": inspect.getfullargspec})
    _add_missing(time, {"clock": time.process_time})
    _add_missing(tf_keras.Sequential, {"predict_classes": _predict_classes})
    for name in ("array", "asarray"):
        setattr(np, name, _allowing_ragged(getattr(np, name), submission))
    # An import statement finds another copy of the module than an attribute does.
    modules = [tf_keras.optimizers, tf.keras.optimizers, tf.optimizers]
    modules.append(importlib.import_module("tensorflow.keras.optimizers"))
    for name in _OPTIMIZERS:
        optimizer = _optimizer(name)
        for module in modules:
            setattr(module, name, optimizer)
    unify_keras_paths()


def _add_missing(owner: object, names: dict[str, Any]) -> None:
    for name in names.keys() - vars(owner).keys():
        setattr(owner, name, names[name])


def _predict_classes(model: Any, inputs: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    return model.predict(inputs, batch_size=batch_size, verbose=verbose).argmax(axis=-1)


def _allowing_ragged(convert: Callable[..., Any], submission: Path) -> Callable[..., Any]:
    """Wraps `convert` so that ragged input gives an array of objects, as it did in 2020.

    Submissions call `np.array(model.get_weights())`. Libraries still get the error.
    """

    @functools.wraps(convert)
    def converted(*args: Any, **kwargs: Any) -> Any:
        try:
            return convert(*args, **kwargs)
        except ValueError as error:
            is_from_submission = sys._getframe(1).f_code.co_filename.startswith(str(submission))
            if (
                not is_from_submission
                or "inhomogeneous" not in str(error)
                or len(args) != 1
                or kwargs
            ):
                raise
            return np.fromiter(args[0], object)

    return converted


def _optimizer(name: str) -> type:
    """2020's optimizer, which honours `lr` and `decay`, unless a later option is asked for."""
    later = getattr(tf_keras.optimizers.experimental, name)
    legacy = getattr(tf_keras.optimizers.legacy, name)

    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        if not _LATER_OPTIONS.intersection(kwargs):
            return object.__new__(cls)
        return later(*args, **{{"lr": "learning_rate"}.get(k, k): v for k, v in kwargs.items()})

    return type(name, (legacy,), {"__new__": new})
