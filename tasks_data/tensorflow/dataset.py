"""The training set as a tf.data.Dataset that reads straight from the mapped files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops.map_op import _MapDataset

from tasks_data.storage.decoded import map_decoded


def load_dataset(folder: Path) -> Any:
    """The (input, label) examples in the files that `decoded.decode` wrote to `folder`."""
    with tf.device("CPU"):
        tensors = (tf.experimental.dlpack.from_dlpack(a.__dlpack__()) for a in map_decoded(folder))
        dataset = tf.data.Dataset.from_tensor_slices(tuple(tensors))
    dataset = dataset.with_options(without_rewrites())
    dataset.filter = partial(_filter, dataset)
    return dataset


def without_rewrites() -> Any:
    """Options that turn off tf.data's rewrites, which prefetch and copy tensors per iterator."""
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    options.autotune.enabled = False
    return options


def _filter(dataset: Any, predicate: Callable[..., Any], name: str | None = None) -> Any:
    """A ten times faster `Dataset.filter`, which measures use to pick out classes.

    The original hands every call of the predicate to another thread. A map can be told not to, and
    a filter whose function only returns an argument never calls it.
    """
    flags = _MapDataset(dataset, predicate, use_inter_op_parallelism=False)
    graph = flags._map_func.function.graph
    # The executor for one thread lacks control flow, and is not known to suit state.
    is_plain = not graph._functions and not any(op._is_stateful for op in graph.get_operations())
    if not is_plain or flags.element_spec != tf.TensorSpec([], tf.bool):
        return tf.data.Dataset.filter(dataset, predicate, name)
    return tf.data.Dataset.zip((dataset, flags)).filter(_flag, name).map(_example)


@tf.autograph.experimental.do_not_convert
def _example(example: Any, _flag: Any) -> Any:
    return example


@tf.autograph.experimental.do_not_convert
def _flag(_example: Any, flag: Any) -> Any:
    return flag
