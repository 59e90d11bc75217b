"""The error between examples of one class. First place in 2020 (Jiang et al., 2021, eq. 6).

mu = mean over classes i of the error on (a + b) / 2, for pairs a, b of class i

The pairs are all those within each of `groups` random samples, of `per_class` examples a class on
average. a and b are inputs, or the outputs of `layer`.
"""

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import class_count, for_mixing_within_classes, past_layer
from starting_kit.blocks.margins import output_margins
from starting_kit.blocks.mixup import midpoints, same_class_pairs
from starting_kit.blocks.passes import batches
from starting_kit.blocks.samples import rows_by_class, several_samples


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    layer: int | None = None,
    groups: int = 10,
    per_class: int = 10,
    seed: int = 0,
) -> float:
    rng = np.random.default_rng(seed)
    model, dataset = (
        for_mixing_within_classes(model, dataset, "label_mixup")
        if layer is None
        else past_layer(model, dataset, layer)
    )
    margins, labels = [], []
    for group in several_samples(dataset, groups, per_class * class_count(model), rng):
        pairs = same_class_pairs(group.labels)
        for rows in batches(model, len(pairs)):
            mixed = midpoints(group, pairs[rows])
            margins.append(output_margins(model, mixed))
            labels.append(mixed.labels)
    is_wrong, classes = np.concatenate(margins) <= 0, rows_by_class(np.concatenate(labels))
    return float(np.mean([is_wrong[rows].mean() for rows in classes.values()]))
