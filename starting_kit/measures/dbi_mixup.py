"""The winner of 2020, by team Interpex (Jiang et al., 2021, section 3.1).

mu = davies_bouldin * label_mixup
"""

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.measures import davies_bouldin, label_mixup


def complexity(model: Model, dataset: Dataset, *, seed: int = 0) -> float:
    error = label_mixup.complexity(model, dataset, seed=seed)
    return davies_bouldin.complexity(model, dataset, seed=seed) * error
