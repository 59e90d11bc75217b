"""Charts of scores. They draw whatever they are given, so pass only what the viewer may see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from markupsafe import Markup

from scoring_program.charts.plot import COLOURS, Plot
from scoring_program.charts.scales import Scale, TimeScale
from scoring_program.comparison import Z_95

_TICK_CHARACTERS = 28
_LABEL_HEIGHT = 4.6
_LONGEST_NAME = 16


@dataclass(frozen=True)
class Interval:
    """A score with its 95% interval. `tick` labels it on the axis; `kind` is lead, own or rest."""

    tick: str
    name: str
    score: float
    standard_error: float | None
    kind: str

    @property
    def bounds(self) -> tuple[float, float]:
        reach = Z_95 * (self.standard_error or 0)
        return max(self.score - reach, 0), min(self.score + reach, 100)


@dataclass(frozen=True)
class ReferenceLines:
    """The horizontal lines that scores are compared with: the chance level and the baselines."""

    chance_95: float | None
    baselines: Sequence[tuple[str, float]] = ()

    def scale(self, scores: Sequence[float]) -> Scale:
        lines = [self.chance_95 or 0, *(score for _, score in self.baselines)]
        return Scale([*scores, *lines], from_zero=True)

    def draw(self, plot: Plot, y: Scale) -> None:
        if self.chance_95 is not None:
            level = y(self.chance_95)
            plot.bar(0, 100, level, "luck")
            plot.line(0, level, 100, level, "chance", f"Chance: {self.chance_95:.2f}")
        for place, (name, score) in enumerate(self.baselines):
            plot.line(0, y(score), 100, y(score), baseline_kind(place), f"{name}: {score:.2f}")


def baseline_kind(place: int) -> str:
    """The CSS classes of a baseline's line. The two colours most like the teams' are used last."""
    return f"reference series-{(place + 2) % COLOURS}"


def intervals(entries: Sequence[Interval], references: ReferenceLines, x_title: str) -> Markup:
    """A chart of scores side by side, each with its 95% interval."""
    x = Scale([-0.3, len(entries) - 0.7])
    y = references.scale([entry.bounds[1] for entry in entries])
    best = max(entries, key=lambda entry: entry.score)
    plot = Plot(
        f"Scores with their 95% intervals, {len(entries)} in all. The best is {best.name} with "
        f"{best.score:.2f}. The table has each score and its error."
    )
    room = _TICK_CHARACTERS // (2 + max(len(entry.tick) for entry in entries))
    labelled = range(0, len(entries), math.ceil(len(entries) / room))
    plot.axes([(x(index), entries[index].tick) for index in labelled], y.ticks(), x_title, "Score")
    references.draw(plot, y)
    for index, entry in enumerate(entries):
        low, high = entry.bounds
        tip = f"{entry.name}: {entry.score:.2f}, from {low:.2f} to {high:.2f}"
        plot.line(x(index), y(low), x(index), y(high), f"whisker {entry.kind}")
        plot.dot(x(index), y(entry.score), entry.kind, tip, 3.5 if len(entries) <= 40 else 2.5)
    return plot.render()


def best_over_time(
    records: Sequence[tuple[datetime, str, float]], until: datetime, references: ReferenceLines
) -> Markup:
    """A step chart of the best score so far.

    `records` are the time, the name and the score of each new best, the oldest first.
    """
    steps = [(moment.timestamp(), score) for moment, _, score in records]
    steps.append((max(until.timestamp(), steps[-1][0]), steps[-1][1]))
    x, y = TimeScale((time for time, _ in steps), 4), references.scale([steps[-1][1]])
    tips = [f"{name}: {score:.2f} on {time.day} {time:%b %Y}" for time, name, score in records]
    plot = Plot(f"The best score over time. {'. '.join(tips)}.")
    plot.axes(x.ticks(), y.ticks(), "Uploaded, in UTC", "Score")
    references.draw(plot, y)
    for (start, score), (end, following) in pairwise(steps):
        plot.line(x(start), y(score), x(end), y(score), "trend")
        plot.line(x(end), y(score), x(end), y(following), "trend")
    for (time, score), tip in zip(steps, tips, strict=False):
        plot.dot(x(time), y(score), "lead", tip)
    return plot.render()


def slopes(rows: Sequence[tuple[str, float, float]], titles: tuple[str, str]) -> Markup:
    """A slope chart: a line for each name, from its first score to its second. 20 labels fit."""
    y = Scale(score for _, *scores in rows for score in scores)
    tips = [f"{name}: from {first:.2f} to {second:.2f}" for name, first, second in rows]
    plot = Plot(f"{titles[0]} against {titles[1]}. {'. '.join(tips)}.", "slopes")
    for x, title in zip((0, 100), titles, strict=True):
        plot.line(x, 0, x, 100, "axis")
        plot.text(x, 100, _shorten(title), "middle strong", dy=-12)
    lefts, rights = _spread([y(row[1]) for row in rows]), _spread([y(row[2]) for row in rows])
    for (name, first, second), left, right, tip in zip(rows, lefts, rights, tips, strict=True):
        kind = "falls" if second < first else "rises"
        plot.leader(0, y(first), left, -16)
        plot.leader(100, y(second), right, 16)
        plot.line(0, y(first), 100, y(second), f"trend {kind}", tip)
        plot.dot(0, y(first), kind, tip)
        plot.dot(100, y(second), kind, tip)
        plot.text(0, left, f"{first:.2f}", "end", dx=-19, dy=4)
        plot.text(100, right, f"{second:.2f}", dx=19, dy=4)
        plot.text(100, right, _shorten(name), "strong", dx=60, dy=4)
    return plot.render()


def _spread(places: Sequence[float]) -> list[float]:
    """Moves labels apart, keeping their order: down from the top, then up from the bottom."""
    order = sorted(range(len(places)), key=lambda index: -places[index])
    moved = list(places)
    for upper, lower in pairwise(order):
        moved[lower] = min(moved[lower], moved[upper] - _LABEL_HEIGHT)
    for height, index in enumerate(reversed(order)):
        moved[index] = max(moved[index], height * _LABEL_HEIGHT)
    return moved


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
