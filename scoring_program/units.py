"""The independent units of a task, which a jackknife leaves out in turn.

Repeats of one setting share whatever the measure gets wrong about that setting. Counted as
independent, they would make an error too small.
"""

import numpy as np

from scoring_program.pair_counts import dense_ranks
from tasks_data.reference import Reference

MIN_SETTINGS = 8


def independent_units(reference: Reference) -> np.ndarray:
    """Each model's unit, from 0: its setting, or the model itself.

    Fewer than `MIN_SETTINGS` settings give no usable error. An error then covers only the seeds.
    """
    if reference.has_repeats and len(set(reference.settings)) >= MIN_SETTINGS:
        return dense_ranks(reference.settings)
    return np.arange(len(reference.models))


def influence_of(left_out: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From a figure without each unit, a vector by model whose length is the figure's error."""
    by_unit = np.sqrt(1 - 1 / len(left_out)) * (left_out.mean() - left_out)
    return (by_unit / np.sqrt(np.bincount(units)))[units]
