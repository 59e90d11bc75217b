"""Makes a tf.data pipeline call a submission's functions one at a time, and only when asked.

Calls that overlap draw their random numbers in another order on every run. `enable_op_determinism`
prevents that too, but copies the training set for each iterator, and makes operations with no
deterministic kernel raise.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tasks_data.tensorflow.dataset import without_rewrites


def replacements() -> list[tuple[object, str, object]]:
    """The methods of `Dataset` to patch, each as an object, its attribute and the new value."""
    dataset = tf.data.Dataset
    return [
        (dataset, "map", _without_parallel_calls(dataset.map)),
        (dataset, "interleave", _without_parallel_calls(dataset.interleave)),
        (dataset, "prefetch", _no_prefetch),
        (dataset, "__iter__", _without_rewrites(dataset.__iter__)),
    ]


def _without_rewrites(iterate: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @tf.autograph.experimental.do_not_convert
    def iterate_as_written(dataset: Any) -> Any:
        return iterate(dataset.with_options(without_rewrites()))

    return iterate_as_written


def _without_parallel_calls(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @tf.autograph.experimental.do_not_convert
    @functools.wraps(method)
    def sequential(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        return method(**arguments | {"num_parallel_calls": None, "deterministic": None})

    return sequential


@tf.autograph.experimental.do_not_convert
def _no_prefetch(dataset: Any, buffer_size: Any, name: str | None = None) -> Any:
    return dataset
