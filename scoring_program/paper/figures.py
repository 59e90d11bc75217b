"""Figures that compare measures, drawn with Matplotlib."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from pandas import Series

from scoring_program.comparison import Z_95
from scoring_program.measure_comparison import MeasureComparison
from scoring_program.measure_statistics import MeasureStatistics
from scoring_program.paper.formats import one_line
from scoring_program.paper.tables import axes_of

MAX_MEASURES = 40

Measures = Mapping[str, MeasureStatistics]

_STYLE = {
    "text.parse_math": False,  # A name may hold a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "pgdl",
    "pdf.fonttype": 42,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 200,
}
_MAX_POINTS = 800
_NO_DATES = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#d9d9d9"
_ROW_INCHES, _CHARACTER_INCHES, _MAX_CHARACTERS = 0.2, 0.065, 60


def save_figures(comparison: MeasureComparison, folder: Path, formats: Sequence[str]) -> None:
    """Saves each figure that has something to show, for the best `MAX_MEASURES` measures."""
    measures = dict(islice(comparison.ranked.items(), MAX_MEASURES))
    drawers = {
        "measures": _measures,
        "hyperparameters": _hyperparameters,
        "differences": _differences,
        "values": _values,
    }
    with style.context(["default", _STYLE]):
        for name, draw in drawers.items() if measures else ():
            if figure := draw(comparison, measures):
                if len(measures) < len(comparison.ranked):
                    figure.suptitle(f"The best {len(measures)} of {len(comparison.ranked)}")
                figure.draw_without_rendering()
                figure.set_layout_engine("none")  # One layout serves every format.
                for suffix in formats:
                    figure.savefig(folder / f"{name}.{suffix}", metadata=_NO_DATES.get(suffix))


def _measures(comparison: MeasureComparison, measures: Measures) -> Figure | None:
    """Side by side: the score, τ and the sign error."""
    rows = list(enumerate(measures.values()))
    scores = [(row, each.official) for row, each in rows if each.official]
    taus = [(row, each.ranks.tau) for row, each in rows if each.ranks.tau]
    errors = [(row, e) for row, each in rows if (e := each.ranks.sign_error).environments]
    if not (count := sum(map(bool, (scores, taus, errors)))):
        return None
    figure, panels = _rows_of_measures(measures, count, 2.2, 1.0)
    for panel in panels:
        panel.grid(color="#eeeeee")
        panel.set_axisbelow(True)
    remaining = iter(panels)
    if scores:
        panel = next(remaining)
        for row, found in scores:
            reach = Z_95 * found.standard_error
            _interval(
                panel, row, found.score, max(found.score - reach, 0), min(found.score + reach, 100)
            )
        chances = np.transpose([(found.chance_95, row) for row, found in scores])
        panel.plot(*chances, "|", color=_ORANGE, label="Chance level")
        panel.set_xlabel("Score, with 95% interval")
    if taus:
        panel = next(remaining)
        panel.axvline(0, color="grey", linewidth=0.8)
        for row, tau in taus:
            _interval(panel, row, tau.value, *tau.interval)
        panel.set_xlabel("Kendall's τ, with 95% interval")
    if errors:
        panel = next(remaining)
        at = [row for row, _ in errors]
        for key, marker, label in (
            ("max", "x", "Maximum"),
            ("p90", "^", "90th percentile"),
            ("mean", "s", "Mean"),
        ):
            points, colour = (
                [getattr(e, key) for _, e in errors],
                "black" if key == "mean" else "grey",
            )
            panel.plot(points, at, marker, color=colour, markersize=3.5, label=label)
        panel.set(xlabel="Robust sign error", xlim=(-0.05, 1.05))
    if scores or errors:
        figure.legend(loc="outside upper right", ncols=4)
    return figure


def _interval(panel: Axes, row: int, value: float, low: float, high: float) -> None:
    panel.plot([low, high], [row, row], color=_BLUE, linewidth=1)
    panel.plot(value, row, "o", color=_BLUE, markersize=3.5)


def _hyperparameters(comparison: MeasureComparison, measures: Measures) -> Figure | None:
    """The granulated τ and the mean sign error, for each measure and hyperparameter."""
    axes, ranks = axes_of(comparison), [each.ranks for each in measures.values()]
    taus = np.array([[each.granulated_tau[axis] for axis in axes] for each in ranks], float)
    errors = np.array([[each.sign_error_of(axis).mean for axis in axes] for each in ranks], float)
    maps = [("Granulated τ", taus, "RdBu", -1), ("Mean sign error", errors, "RdBu_r", 0)]
    if not (maps := [each for each in maps if np.isfinite(each[1]).any()]):
        return None
    width, below = max(0.45 * len(axes), 1.2), 0.5 + 0.75 * _inches(axes)
    figure, panels = _rows_of_measures(measures, len(maps), width, below)
    for panel, (title, numbers, colours, least) in zip(panels, maps, strict=True):
        edges = (np.arange(size + 1) - 0.5 for size in numbers.T.shape)
        panel.pcolormesh(*edges, numbers, cmap=colours, vmin=least, vmax=1)
        panel.set_title(title)
        panel.set_xticks(
            range(len(axes)), _labels(axes), rotation=45, ha="right", rotation_mode="anchor"
        )
        for (row, column), number in np.ndenumerate(numbers):
            if np.isfinite(number):
                colour = "white" if abs((number - least) / (1 - least) - 0.5) > 0.3 else "black"
                text = f"{number:z.2f}"
                panel.text(
                    column,
                    row,
                    text,
                    ha="center",
                    va="center",
                    color=colour,
                    size=7,
                    in_layout=False,
                )
    return figure


def _differences(comparison: MeasureComparison, measures: Measures) -> Figure | None:
    """For each two measures, which is ahead, if the data can tell."""
    merits = {
        "score": {name: each.official.score for name, each in measures.items() if each.official},
        "kendall_tau": {n: each.ranks.tau.value for n, each in measures.items() if each.ranks.tau},
    }
    if not (merits := {basis: found for basis, found in merits.items() if len(found) > 1}):
        return None
    count = len(measures)
    numbered = [f"{name}  {row}" for row, name in enumerate(_labels(list(measures)), 1)]
    figure, panels = _rows_of_measures(measures, len(merits), max(0.15 * count, 1.4), 0.9)
    panels[0].set_yticks(range(count), numbered)
    for panel, (basis, merit) in zip(panels, merits.items(), strict=True):
        leads = np.full((count, count), np.nan)
        for row, first in enumerate(measures):
            for column, second in enumerate(measures):
                if row != column and first in merit and second in merit:
                    is_level = second in comparison.indistinguishable[basis][first]
                    leads[row, column] = 0 if is_level else np.sign(merit[first] - merit[second])
        edges, colours = np.arange(count + 1) - 0.5, ListedColormap([_ORANGE, _GREY, _BLUE])
        panel.pcolormesh(edges, edges, leads, cmap=colours, vmin=-1, vmax=1, ec="white", lw=0.5)
        panel.set_xticks(range(count), [str(row + 1) for row in range(count)], size=6)
        panel.set_title("By score" if basis == "score" else "By Kendall's τ")
    keys = {_BLUE: "The row is ahead", _GREY: "Cannot be told apart", _ORANGE: "Behind"}
    patches = [Patch(color=colour, label=label) for colour, label in keys.items()]
    figure.legend(handles=patches, loc="outside lower right", ncols=3)
    return figure


def _values(comparison: MeasureComparison, measures: Measures) -> Figure:
    """The gaps against each measure. Only its order counts, so its axis is the percentile."""
    columns = min(len(measures), 5)
    rows = math.ceil(len(measures) / columns)
    figure = Figure((0.8 + 1.8 * columns, 0.7 + 1.7 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    models = sum(len(task.models) for task in comparison.references.values())
    share = min(_MAX_POINTS / models, 1)
    size = float(np.clip(40 / math.sqrt(share * models), 1.5, 3.5))
    for task, reference in comparison.references.items():
        count, gaps = len(reference.models), np.array(reference.gaps)
        shown = np.random.default_rng(0).permutation(count)[: math.ceil(share * count)]
        for panel, name in zip(panels, measures, strict=False):
            values = Series([comparison.values[name][task][model] for model in reference.models])
            ranks = values.rank().to_numpy()
            percentiles = 100 * (ranks[shown] - 0.5) / count
            panel.plot(percentiles, gaps[shown], "o", markersize=size, mew=0, alpha=0.7)
    for panel, label in zip(panels, _labels(list(measures)), strict=False):
        lines = re.findall(r".{1,28}$|.{1,28}[\W_]|.{28}", label)  # broken between words
        panel.set_title("\n".join(lines), size=7)
    panels[0].set(xlim=(-3, 103), xticks=(0, 50, 100))
    for spare in range(len(measures), len(panels)):
        panels[spare].remove()
        panels[spare - columns].tick_params(labelbottom=True)
    sample = f" (a random {_MAX_POINTS} of {models:,} models)" if share < 1 else ""
    figure.supxlabel(f"The measure's percentile{sample}", size=8)
    figure.supylabel("Gap", size=8)
    if 1 < len(tasks := list(comparison.references)) <= 10:
        legend = figure.legend(
            panels[0].lines,
            ["task"] * len(tasks),
            loc="outside upper right",
            ncols=columns + 1,
            markerscale=4 / size,
        )
        for text, label in zip(legend.get_texts(), _labels(tasks), strict=True):
            text.set_text(label)  # Given as a label, one that starts with _ would be dropped.
    return figure


def _rows_of_measures(
    measures: Measures, panels: int, panel_inches: float, margin_inches: float
) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with a row for each measure from the top."""
    width = max(0.6 + _inches(list(measures)) + panels * panel_inches, 4.5)
    figure = Figure((width, margin_inches + _ROW_INCHES * len(measures)), layout="constrained")
    found = list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
    found[0].set_yticks(range(len(measures)), _labels(list(measures)))
    found[0].set_ylim(len(measures) - 0.5, -0.5)
    return figure, found


def _labels(names: Sequence[str]) -> list[str]:
    half, lines = _MAX_CHARACTERS // 2, map(one_line, names)
    return [f"{n[: half - 1]}…{n[-half:]}" if len(n) > _MAX_CHARACTERS else n for n in lines]


def _inches(names: Sequence[str]) -> float:
    return _CHARACTER_INCHES * max(map(len, _labels(names)))
