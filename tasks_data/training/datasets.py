"""The examples that a recipe trains and tests on."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tasks_data.training.recipe import Data


class Examples(NamedTuple):
    inputs: np.ndarray
    labels: np.ndarray


class Split(NamedTuple):
    train: Examples
    test: Examples
    classes: int


@cache
def load_split(data: Data) -> Split:
    """Only training labels are redrawn, so a model that memorizes them pays on the test set."""
    from sklearn.datasets import load_digits  # takes a second to import

    digits = load_digits()
    rng = np.random.default_rng(data.seed)
    order = rng.permutation(len(digits.target))
    inputs = (digits.images[order, :, :, None] / 16).astype(np.float32)
    labels = digits.target[order].astype(np.int32)
    size, classes = data.train_size, len(digits.target_names)
    redrawn = rng.choice(size, round(data.label_noise * size), replace=False)
    labels[redrawn] = rng.integers(classes, size=len(redrawn))
    return Split(
        Examples(inputs[:size], labels[:size]), Examples(inputs[size:], labels[size:]), classes
    )
