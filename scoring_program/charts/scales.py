"""Where a number lies on an axis, in per cent of its length, and which numbers label it."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

Ticks = list[tuple[float, str]]

_MARGIN = 4
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_TIME_STEPS = (
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 4, 7, 14, 28, 56, 91, 182, 365)),
)


class Scale:
    """A linear axis that covers the given finite numbers, with at most `most` + 1 ticks."""

    def __init__(self, numbers: Iterable[float], most: int = 5, *, from_zero: bool = False) -> None:
        found = [*numbers, *([0] if from_zero else [])]
        self.low, self.high = min(found), max(found)
        if from_zero and self.high == self.low:
            self.high = 1
        self._most, self._start = most, 0 if from_zero and self.low == 0 else _MARGIN
        self._half_span = self.high / 2 - self.low / 2  # The whole may overflow.

    def __call__(self, number: float) -> float:
        share = (number / 2 - self.low / 2) / self._half_span if self._half_span else 0.5
        return self._start + (100 - _MARGIN - self._start) * share

    def ticks(self) -> Ticks:
        """The position and the label of each tick."""
        size = max(abs(self.low), abs(self.high))
        if self._half_span <= max(size * 1e-7, 1e-300):
            return [(self(self.low), f"{self.low:.6g}")]
        least = self._half_span / self._most * 2
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        digits = max(4, math.ceil(math.log10(size / unit)) + 1)
        return [(self(tick), f"{tick:.{digits}g}") for tick in self._multiples(step)] or [
            (self(self.low), f"{self.low:.{digits}g}")
        ]

    def _multiples(self, step: float) -> list[float]:
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * count for count in range(first, last + 1)]


class LogScale(Scale):
    """A logarithmic axis over positive numbers, with ticks at powers of ten."""

    def __init__(self, numbers: Iterable[float], most: int = 5) -> None:
        super().__init__(map(math.log10, numbers), most)

    def __call__(self, number: float) -> float:
        return super().__call__(math.log10(number))

    def ticks(self) -> Ticks:
        powers = self._multiples(math.ceil((self.high - self.low) / self._most))
        return [(Scale.__call__(self, power), f"{10.0**power:.4g}") for power in powers]


class TimeScale(Scale):
    """An axis over timestamps, labelled in UTC."""

    def ticks(self) -> Ticks:
        least = (self.high - self.low) / self._most
        step = next((s for s in _TIME_STEPS if s >= least), math.ceil(least / _DAY) * _DAY)
        return [
            (self(tick), _time_label(tick, step)) for tick in self._multiples(step) or [self.low]
        ]


def _time_label(timestamp: float, step: float) -> str:
    moment = datetime.fromtimestamp(timestamp, UTC)
    if step < _DAY and timestamp % _DAY:
        return f"{moment:%H:%M}"
    return f"{moment.day} {moment:%b}" if step < 91 * _DAY else f"{moment:%b %Y}"
