"""The training set as a tf.data.Dataset that reads straight from the mapped files."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from tasks_data.decoded import map_decoded


def load_dataset(folder: Path) -> Any:
    with tf.device("CPU"):
        tensors = (tf.experimental.dlpack.from_dlpack(a.__dlpack__()) for a in map_decoded(folder))
        dataset = tf.data.Dataset.from_tensor_slices(tuple(tensors))
    # Each of these rewrites the pipeline's graph for every iterator, which copies its tensors.
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    options.autotune.enabled = False
    return dataset.with_options(options)
