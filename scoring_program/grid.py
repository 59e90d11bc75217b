"""Groups a task's models by their hyperparameters."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from tasks_data.reference import Reference


def cells_of(reference: Reference, axes: Iterable[str]) -> np.ndarray:
    """Numbers the models from 0, alike where these axes are. The first axis varies slowest."""
    levels = tuple(tuple(reference.axes[name].levels) for name in axes)
    return _cells(len(reference.models), levels).copy()


@lru_cache(128)  # Every statistic of every measure asks for the same groups.
def _cells(count: int, axes: tuple[tuple[int, ...], ...]) -> np.ndarray:
    cells = np.zeros(count, int)
    for levels in map(np.array, axes):
        cells = np.unique(cells * (levels.max(initial=0) + 1) + levels, return_inverse=True)[1]
    return cells
