"""Validates, shuffles and describes the arrays that imported models were trained and tested on."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.training.sources.arrays import Pair, checked_pair

_SHUFFLE_SEED = 2020


def shuffled_examples(part: str, examples: Any) -> Pair:
    """Validates and shuffles (inputs, labels). `part` is train or test.

    A set is stored shuffled, since many measures read only its first batches.
    """
    with as_input_error(f"The {part} set must be a pair of inputs and labels"):
        inputs, labels = map(np.asarray, examples)
    inputs, labels = checked_pair(inputs, labels, f"The {part} set")
    if labels.dtype.kind not in "biu" or labels.min() < 0:
        raise InputError(f"The {part} set's labels must be the numbers of the logits, from 0.")
    order = np.random.default_rng(_SHUFFLE_SEED).permutation(len(labels))
    return inputs[order], labels[order].astype(np.int64)


def example_lines(parts: Mapping[str, Pair]) -> Iterator[str]:
    for part, (inputs, _) in parts.items():
        yield (
            f"The {part} set has {len(inputs):,} inputs of the shape {inputs.shape[1:]}, "
            f"which range from {float(inputs.min()):g} to {float(inputs.max()):g}."
        )
