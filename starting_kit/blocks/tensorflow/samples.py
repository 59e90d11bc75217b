"""Reads a tf.data.Dataset by index."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
import tf_keras as keras


def example_count(dataset: tf.data.Dataset) -> int:
    return int(dataset.cardinality())


def shuffled_batches(
    dataset: tf.data.Dataset, size: int, batch_size: int, seeds: tuple[int, int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    batches = _shuffled(dataset, *seeds).take(size).batch(min(batch_size, len(dataset)))
    for index in range(len(batches)):
        inputs, labels = tf.data.experimental.at(batches, index)
        yield inputs.numpy(), labels.numpy()


def mapped(dataset: tf.data.Dataset, model: keras.Model) -> tf.data.Dataset:
    return dataset.map(lambda inputs, label: (model(inputs[None])[0], label))


def _shuffled(dataset: tf.data.Dataset, seed: int, seed2: int) -> tf.data.Dataset:
    """A shuffled dataset that, when read with `at`, permutes indices and buffers no example.

    It uses the raw operation because `Dataset.shuffle` would mix TensorFlow's global seed into
    ours.
    """
    spec = dataset.element_spec
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=len(dataset),
        seed=seed,
        seed2=seed2,
        output_types=[part.dtype for part in spec],
        output_shapes=[part.shape for part in spec],
    )
    return tf.data.experimental.from_variant(variant, spec)
