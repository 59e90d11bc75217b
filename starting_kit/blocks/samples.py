"""Random samples of the training set. Only the sampled examples are read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starting_kit.blocks.adapter import Dataset, Inputs, adapter
from starting_kit.blocks.inputs import concatenate

_MAX_DRAWS = 10


class Examples(NamedTuple):
    """Inputs and their labels, one example a row."""

    inputs: Inputs
    labels: np.ndarray

    def select(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.inputs[rows], self.labels[rows])


def sample(dataset: Dataset, size: int, rng: np.random.Generator) -> Examples:
    """`size` distinct examples in random order, or all of a smaller set."""
    return next(sample_in_batches(dataset, size, size, rng))


def several_samples(
    dataset: Dataset, count: int, size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """`count` samples of `size`, which overlap only if the set is too small to avoid it."""
    if count * size <= adapter(dataset).samples.example_count(dataset):
        return sample_in_batches(dataset, count * size, size, rng)
    whole = sample(dataset, count * size, rng)
    return (whole.select(rng.permutation(len(whole.labels))[:size]) for _ in range(count))


def sample_in_batches(
    dataset: Dataset, size: int, batch_size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    """One sample, read a batch at a time."""
    if size < 1:
        raise ValueError(f"A sample needs at least one example, not {size}.")
    reader = adapter(dataset).samples
    if reader.example_count(dataset) < 1:
        raise ValueError(
            "Sampling needs a dataset of known length that is not empty, such as "
            "tf.data.Dataset.from_tensor_slices or torch.utils.data.TensorDataset makes."
        )
    seed, seed2 = rng.integers(1, 2**62, size=2).tolist()
    for inputs, labels in reader.shuffled_batches(dataset, size, batch_size, (seed, seed2)):
        yield Examples(inputs, labels)


def balanced_sample(
    dataset: Dataset, per_class: int, classes: int, rng: np.random.Generator
) -> Examples:
    """`per_class` examples of each class.

    A small class gives what it has among ten times as many examples as were asked for.
    """
    size = per_class * classes
    missing = np.full(classes, per_class)
    kept = []
    for batch in sample_in_batches(dataset, _MAX_DRAWS * size, size, rng):
        for label, rows in rows_by_class(batch.labels).items():
            kept.append(batch.select(rows[: missing[label]]))
            missing[label] -= len(kept[-1].labels)
        if not missing.any():
            break
    return Examples(*map(concatenate, zip(*kept, strict=True)))


def rows_by_class(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each class that is present."""
    return {int(label): np.flatnonzero(labels == label) for label in np.unique(labels)}
