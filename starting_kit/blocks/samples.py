"""Random samples of the training set, at the cost of the sample and not of the set."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

_PATIENCE = 10


class Examples(NamedTuple):
    inputs: np.ndarray
    labels: np.ndarray

    def select(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.inputs[rows], self.labels[rows])


def sample(dataset: tf.data.Dataset, size: int, rng: np.random.Generator) -> Examples:
    """`size` distinct examples in random order, or all of a smaller set."""
    return next(sample_in_batches(dataset, size, size, rng))


def several_samples(
    dataset: tf.data.Dataset, count: int, size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """`count` samples of `size`, which overlap only if the set is too small to avoid it."""
    if count * size <= dataset.cardinality():
        return sample_in_batches(dataset, count * size, size, rng)
    whole = sample(dataset, count * size, rng)
    return (whole.select(rng.permutation(len(whole.labels))[:size]) for _ in range(count))


def sample_in_batches(
    dataset: tf.data.Dataset, size: int, batch_size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """One sample, read a batch at a time."""
    if size < 1:
        raise ValueError(f"A sample needs at least one example, not {size}.")
    if dataset.cardinality() < 1:
        raise ValueError(
            "Sampling needs a dataset of known length that is not empty, "
            "such as tf.data.Dataset.from_tensor_slices makes."
        )
    batches = _shuffled(dataset, rng).take(size).batch(min(batch_size, len(dataset)))
    for index in range(len(batches)):
        inputs, labels = tf.data.experimental.at(batches, index)
        yield Examples(inputs.numpy(), labels.numpy())


def balanced_sample(
    dataset: tf.data.Dataset, per_class: int, classes: int, rng: np.random.Generator
) -> Examples:
    """`per_class` examples of each class.

    A small class gives what it has among ten times as many examples as were asked for.
    """
    size = per_class * classes
    missing = np.full(classes, per_class)
    kept = []
    for batch in sample_in_batches(dataset, _PATIENCE * size, size, rng):
        for label, rows in rows_by_class(batch.labels).items():
            kept.append(batch.select(rows[: missing[label]]))
            missing[label] -= len(kept[-1].labels)
        if not missing.any():
            break
    return Examples(*map(np.concatenate, zip(*kept, strict=True)))


def rows_by_class(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each class that is present."""
    return {int(label): np.flatnonzero(labels == label) for label in np.unique(labels)}


def _shuffled(dataset: tf.data.Dataset, rng: np.random.Generator) -> tf.data.Dataset:
    """Read with `at`, this permutes indices and buffers no example.

    `Dataset.shuffle` would mix TensorFlow's global seed into ours.
    """
    spec = dataset.element_spec
    seed, seed2 = rng.integers(1, 2**62, size=2)
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=len(dataset),
        seed=seed,
        seed2=seed2,
        output_types=[part.dtype for part in spec],
        output_shapes=[part.shape for part in spec],
    )
    return tf.data.experimental.from_variant(variant, spec)
