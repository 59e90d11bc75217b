"""A sweep's design: where its runs lie on the grid of its hyperparameters."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from tasks_data.base.errors import InputError, listing
from tasks_data.reference import MAX_AXES, Axis, axis_of, numbered
from tasks_data.sweeps.axes import continuous_axes, levels_of
from tasks_data.sweeps.bins import binned_axis
from tasks_data.sweeps.cells import Level
from tasks_data.sweeps.rows import Row

DEFAULT_BINS = 3


@dataclass(frozen=True)
class Design:
    """`axes` and `settings` are those of a `Reference`, in the order of the rows.

    `unbinned` has each run's own value on the axes that were cut into bins.
    """

    axes: dict[str, Axis]
    settings: tuple[int, ...]
    unbinned: dict[str, list[Level]]

    def lines(self) -> Iterator[str]:
        """Describes the axes, their bins, missing cells, repeats and likely typing errors."""
        axes = "; ".join(f"{name} ({listing(axis.values)})" for name, axis in self.axes.items())
        yield f"Axes: {axes or 'none'}."
        for name in self.unbinned:
            axis, counts = self.axes[name], Counter(self.axes[name].levels)
            bins = (f"{value} ({counts[level]:,} runs)" for level, value in enumerate(axis.values))
            yield f"{name} is continuous, and is cut into bins: {', '.join(bins)}."
        runs, filled, size = len(self.settings), _filled(self.axes), _grid_size(self.axes)
        if self.axes and not runs == filled == size:
            yield (
                f"The {runs:,} runs have {len(set(self.settings)):,} distinct settings, "
                f"and fill {filled:,} of the grid's {size:,} cells."
            )
        if filled < size and (lone := list(self._lone_values())):
            yield f"Only one run has each of these, so check their spelling: {listing(lone)}."

    def _lone_values(self) -> Iterator[str]:
        for name, axis in self.axes.items():
            for level, count in Counter(axis.levels).items():
                if count == 1:
                    yield f"{name} = {axis.values[level]!r}"


def read_design(rows: Collection[Row], axes: Sequence[str], bins: int = DEFAULT_BINS) -> Design:
    """Places the rows on these axes. Cells may be missing or hold several runs."""
    if bins < 2:
        raise InputError(f"A hyperparameter needs at least 2 bins, not {bins}.")
    if len(axes) > MAX_AXES:
        raise InputError(f"There are {len(axes):,} hyperparameters; the limit is {MAX_AXES}.")
    columns = levels_of(rows, axes)
    unbinned = {t: columns[t] for t in continuous_axes(columns) if len(set(columns[t])) > bins}
    return Design(
        axes={
            title: binned_axis(cells, bins) if title in unbinned else axis_of(cells)
            for title, cells in columns.items()
        },
        settings=numbered(tuple(c[run] for c in columns.values()) for run in range(len(rows))),
        unbinned=unbinned,
    )


def thin_cells(axes: Mapping[str, Axis]) -> str | None:
    """Why the design is too thin to score, or None.

    The metric compares groups of models that share two hyperparameters, and learns nothing within
    a group of one. A full grid is left to the metric, which is defined if three axes vary, and
    so is a design with too many axes.
    """
    if len(axes) > MAX_AXES or _filled(axes) == _grid_size(axes):
        return None
    for (first, a), (second, b) in combinations(axes.items(), 2):
        sizes = list(Counter(zip(a.levels, b.levels, strict=True)).values())
        if 2 * sizes.count(1) > sum(sizes):
            return (
                f"The design is too thin to score: {sizes.count(1):,} of the {sum(sizes):,} models "
                f"share their {first} ({len(a.values)} values) and {second} ({len(b.values)} "
                "values) with no other, and at most half may. Add models, merge some of those "
                "values, or leave out one of the two hyperparameters."
            )
    return None


def _filled(axes: Mapping[str, Axis]) -> int:
    return len(set(zip(*(axis.levels for axis in axes.values()), strict=True)))


def _grid_size(axes: Mapping[str, Axis]) -> int:
    return math.prod(len(axis.values) for axis in axes.values())
