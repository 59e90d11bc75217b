"""Cuts a continuous hyperparameter into quantile bins."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from tasks_data.reference import Axis
from tasks_data.sweeps.cells import Level, is_number


def binned_axis(cells: Sequence[Level], bins: int) -> Axis:
    """An axis of at most `bins` ranges with about as many runs each, from the lowest.

    Equal numbers share a bin. Anything else, such as a blank, keeps a level of its own.
    """
    numbers, counts = np.unique([float(c) for c in cells if is_number(c)], return_counts=True)
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    places = np.unique((bins * middles).astype(int), return_inverse=True)[1]
    parts = np.split(numbers, np.flatnonzero(np.diff(places)) + 1)
    ranges = [part[[0, -1]].tolist() for part in parts]
    texts = dict.fromkeys(cell for cell in cells if not is_number(cell))
    others = {cell: index for index, cell in enumerate(texts, len(ranges))}
    level: dict[Level, int] = dict(zip(numbers.tolist(), places.tolist(), strict=True))
    levels = (level[float(c)] if is_number(c) else others[c] for c in cells)
    return Axis((*_labels(ranges), *others), tuple(levels))


def _labels(ranges: Sequence[Sequence[float]]) -> list[str]:
    """Each range as "LOW to HIGH", with as few digits as keep all the ends apart."""
    ends = {end for pair in ranges for end in pair}
    digits = next(d for d in count(4) if len({f"{end:.{d}g}" for end in ends}) == len(ends))
    return [" to ".join(dict.fromkeys(f"{end:.{digits}g}" for end in pair)) for pair in ranges]
