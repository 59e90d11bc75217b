"""The robust sign error of Dziugaite et al. (2020).

An environment is an ordered pair of configurations that differ in one hyperparameter. For each
run of one against each run of the other, with n test examples:

    loss = (1 - sign(Δgap) sign(Δvalue)) / 2
    weight = max(0, p² - 1/2),  where p = max(0, 1 - 2 exp(-2 n (Δgap / 2)²))

Its sign error is the weighted mean loss. It counts if (Σ weight)² / Σ weight² is at least 12.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scoring_program.grid import cells_of
from scoring_program.pair_counts import dense_ranks
from tasks_data.reference import Reference

MIN_EFFECTIVE_PAIRS = 12

_ROUNDING = 1e-5  # Twelve pairs whose weights are all but equal count.
_PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class SignError:
    """The sign errors of the environments that count. Without any, the figures are None."""

    mean: float | None
    p90: float | None
    max: float | None
    environments: int

    @classmethod
    def of(cls, errors: Sequence[np.ndarray]) -> Self:
        joined = np.concatenate([[], *errors])
        if not joined.size:
            return cls(None, None, None, 0)
        p90 = float(np.percentile(joined, 90))
        return cls(float(joined.mean()), p90, float(joined.max()), joined.size)


def has_enough_repeats(reference: Reference) -> bool:
    """Whether two configurations could have enough pairs of runs to count."""
    sizes = np.sort(np.bincount(cells_of(reference, reference.axes)))
    return len(sizes) > 1 and bool(sizes[-1] * sizes[-2] >= MIN_EFFECTIVE_PAIRS)


def environment_errors(
    reference: Reference, values: Sequence[float], test_size: int
) -> dict[str, np.ndarray]:
    """For each hyperparameter, the sign error of every environment that counts."""
    gaps, ranks = np.array(reference.gaps), dense_ranks(values)
    errors = {}
    for name in reference.axes:
        others = [axis for axis in reference.axes if axis != name]
        lines, cells = cells_of(reference, others), cells_of(reference, [*others, name])
        order = np.argsort(cells)
        found = _errors(lines[order], cells[order], gaps[order], ranks[order], test_size)
        errors[name] = found.repeat(2)  # Both orders of a pair have the same error.
    return errors


def _errors(
    lines: np.ndarray, cells: np.ndarray, gaps: np.ndarray, ranks: np.ndarray, test_size: int
) -> np.ndarray:
    """The errors of each two cells of a line. The runs are sorted by line, and then by cell."""
    starts, stops = np.searchsorted(cells, cells, "right"), np.searchsorted(lines, lines, "right")
    later_cells = (cells[stops - 1] - cells)[np.unique(starts) - 1]
    # A cell's environments are numbered in a row, so that one is its offset plus the other cell.
    offsets = (np.cumsum(later_cells) - later_cells)[cells] - cells - 1
    sums = np.zeros((3, later_cells.sum()))
    for first, second in _pairs(starts, stops):
        difference = gaps[first] - gaps[second]
        certainty = (1 - 2 * np.exp(-2 * test_size * (difference / 2) ** 2)).clip(0)
        weight = (certainty**2 - 0.5).clip(0)
        loss = (1 - np.sign(difference) * np.sign(ranks[first] - ranks[second])) / 2
        environment = offsets[first] + cells[second]
        least = environment.min()
        for total, terms in zip(sums, (weight, weight**2, weight * loss), strict=True):
            part = np.bincount(environment - least, terms)
            total[least : least + len(part)] += part
    weights, squares, losses = sums
    counts = (weights > 0) & (weights**2 >= (MIN_EFFECTIVE_PAIRS - _ROUNDING) * squares)
    return losses[counts] / weights[counts]


def _pairs(starts: np.ndarray, stops: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each run i with every run from starts[i] to before stops[i], a bounded number at a time."""
    runs = np.flatnonzero(stops > starts)
    batches = np.cumsum((stops - starts)[runs]) // _PAIRS_AT_ONCE
    for batch in np.split(runs, np.flatnonzero(np.diff(batches)) + 1) if runs.size else ():
        counts = stops[batch] - starts[batch]
        shifts = starts[batch] - (np.cumsum(counts) - counts)
        yield batch.repeat(counts), np.arange(counts.sum()) + shifts.repeat(counts)
