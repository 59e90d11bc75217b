"""The margin between examples of one class. First place in 2020 (Jiang et al., 2021, eq. 8, 9).

mu = -mean over x of (f_y(x) - f_j(x)) / |grad_a (f_y(x) - f_j(x))| / sqrt(variance of a)

x is the midpoint of two examples of class y, j the best other class, and a the output of `layer`,
counted from after any embedding or readout.
"""

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import for_mixing_within_classes, layer_output
from starting_kit.blocks.margins import normalized_margin
from starting_kit.blocks.mixup import midpoints, same_class_pairs
from starting_kit.blocks.samples import sample


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    layer: int | None = None,
    samples: int = 500,
    trim: float = 0.05,
    seed: int = 0,
) -> float:
    rng = np.random.default_rng(seed)
    model, dataset = for_mixing_within_classes(model, dataset, "mixup_margin")
    examples = sample(dataset, samples, rng)
    pairs = same_class_pairs(examples.labels)
    mixed = midpoints(examples, pairs[rng.permutation(len(pairs))[:samples]])
    return -normalized_margin(model, mixed, layer_output(model, layer), trim)
