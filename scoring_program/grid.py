"""Groups a task's models by their hyperparameters."""

from collections.abc import Iterable

import numpy as np

from tasks_data.reference import Reference


def cells_of(reference: Reference, axes: Iterable[str]) -> np.ndarray:
    """Numbers the models from 0, alike where these axes are. The first axis varies slowest."""
    cells = np.zeros(len(reference.models), int)
    for axis in map(reference.axes.__getitem__, axes):
        cells = np.unique(cells * len(axis.values) + axis.levels, return_inverse=True)[1]
    return cells
