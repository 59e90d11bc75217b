"""Readers of datasets, each of which gives a `Source`."""

from typing import Any, NamedTuple

import numpy as np


class Source(NamedTuple):
    """A dataset as it is kept: inputs are bytes (pixels), floats, token ids, strings or `Graphs`.

    `labels` index `class_names`. The last `held_out` examples are the dataset's own test set.
    `left_out` names the files and folders that the reader could not use.
    """

    inputs: Any
    labels: np.ndarray
    class_names: tuple[str, ...]
    held_out: int = 0
    left_out: tuple[str, ...] = ()

    @classmethod
    def from_parts(cls, *parts: tuple[np.ndarray, np.ndarray]) -> "Source":
        """From all examples, or from training and test examples. Labels may be of any type."""
        inputs, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        names, labels = np.unique(labels.ravel(), return_inverse=True)
        return cls(inputs, labels, tuple(map(str, names)), len(labels) - len(parts[0][1]))
