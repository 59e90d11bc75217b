"""The tables that compare measures, before they take a format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby
from typing import Any

from scoring_program.measure_comparison import MeasureComparison
from scoring_program.measure_statistics import MeasureStatistics

MISSING = "\N{EN DASH}"

_ERRORS = ("mean", "p90", "max")


@dataclass(frozen=True)
class Column:
    """A cell is a tuple. `template` makes text of it, and CSV has a column for each of `fields`."""

    title: str
    fields: Sequence[str]
    template: str
    cells: Sequence[Sequence[Any] | None]
    is_text: bool = False

    @property
    def is_empty(self) -> bool:
        return all(cell is None or None in cell for cell in self.cells)

    def text(self, row: int) -> str:
        cell = self.cells[row]
        return MISSING if cell is None or None in cell else self.template.format(*cell)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    def texts(self) -> Iterator[list[str]]:
        """The rows, rounded for reading."""
        for row in range(len(self.columns[0].cells)):
            yield [column.text(row) for column in self.columns]

    def numbers(self) -> Iterator[list[Any]]:
        """A header, and the rows at full precision with one number a cell."""
        yield [field for column in self.columns for field in column.fields]
        for row in range(len(self.columns[0].cells)):
            yield [x for c in self.columns for x in c.cells[row] or [None] * len(c.fields)]


def comparison_tables(comparison: MeasureComparison) -> dict[str, Table]:
    """Those of `TABLES` that have a figure in them, with a row for each measure, the best first."""
    names = Column("Measure", ["measure"], "{}", [(n,) for n in comparison.ranked], is_text=True)
    tables = {}
    for name, (caption, make_columns) in TABLES.items():
        if columns := [column for column in make_columns(comparison) if not column.is_empty]:
            tables[name] = Table(" ".join((caption, *_scope(comparison, name))), [names, *columns])
    return tables


def _scope(comparison: MeasureComparison, table: str) -> Iterator[str]:
    """Sentences for a caption, on what the table's figures cover."""
    if len(comparison.references) > 1 and table != "tasks":
        yield f"Over {len(comparison.references)} tasks."
        if comparison.unscored:
            yield "A task on which a figure is undefined does not count toward it."
    if comparison.seeds and table != "seeds":
        yield "A measure that ran with several seeds has the figures of the first."
    if table == "measures" and comparison.tried > 1:
        lacking = f", of which {len(comparison.problems)} gave no figures"
        yield f"{comparison.tried} were tried{lacking if comparison.problems else ''}."
        if (level := comparison.chance_of_best) is not None:
            yield f"The chance level of the best of {comparison.tried} is {level:.2f}."


def _column(
    comparison: MeasureComparison,
    title: str,
    fields: Sequence[str],
    template: str,
    cell: Callable[[MeasureStatistics], Any],
) -> Column:
    cells = map(cell, comparison.ranked.values())
    return Column(
        title,
        fields,
        template,
        [c if isinstance(c, tuple) else None if c is None else (c,) for c in cells],
    )


def _measures(c: MeasureComparison) -> Iterator[Column]:
    yield _column(c, "Score", ["score", "standard_error"], "{:.2f} ± {:.2f}", _score)
    yield _column(
        c, "Chance", ["chance_95"], "{:.2f}", lambda m: m.official and m.official.chance_95
    )
    yield _column(
        c, "Kendall's τ", ["kendall_tau"], "{:z.2f}", lambda m: m.ranks.tau and m.ranks.tau.value
    )
    ends = ["kendall_tau_low", "kendall_tau_high"]
    yield _column(
        c,
        "95% interval",
        ends,
        "[{:z.2f}, {:z.2f}]",
        lambda m: m.ranks.tau and m.ranks.tau.interval,
    )
    yield _column(c, "Ψ", ["psi"], "{:z.2f}", lambda m: m.ranks.psi)
    errors = _column(
        c, "Sign error", ["sign_error_mean"], "{:.3f}", lambda m: m.ranks.sign_error.mean
    )
    yield errors
    yield _column(c, "p90", ["sign_error_p90"], "{:.3f}", lambda m: m.ranks.sign_error.p90)
    yield _column(c, "Max", ["sign_error_max"], "{:.3f}", lambda m: m.ranks.sign_error.max)
    if errors.is_empty:
        yield _column(
            c, "Wrong order", ["wrong_order_share"], "{:.3f}", lambda m: m.ranks.wrong_order_share
        )


def _score(found: Any) -> tuple[float, float] | None:
    return found.official and (found.official.score, found.official.standard_error)


def _tasks(c: MeasureComparison) -> Iterator[Column]:
    for task in c.references if len(c.references) > 1 else ():
        found = [each.tasks[task] for each in c.ranked.values()]
        fields = [f"score[{task}]", f"standard_error[{task}]"]
        yield Column(task, fields, "{:.2f} ± {:.2f}", list(map(_score, found)))
        taus = [(each.ranks.tau.value,) if each.ranks.tau else None for each in found]
        yield Column(f"{task} τ", [f"kendall_tau[{task}]"], "{:z.2f}", taus)


def _granulated_tau(c: MeasureComparison) -> Iterator[Column]:
    for axis in axes_of(c):
        cells = [(each.ranks.granulated_tau[axis],) for each in c.ranked.values()]
        yield Column(axis, [f"granulated_tau[{axis}]"], "{:z.2f}", cells)
    yield _column(c, "Ψ", ["psi"], "{:z.2f}", lambda m: m.ranks.psi)


def _scores_given(c: MeasureComparison) -> Iterator[Column]:
    for given in dict.fromkeys(s for each in c.ranked.values() for s in each.ranks.scores_given):
        cells = [(each.ranks.scores_given[given],) for each in c.ranked.values()]
        names = ", ".join(given)
        yield Column(names or "None", [f"score_given[{names}]"], "{:.2f}", cells)


def _sign_error(c: MeasureComparison) -> Iterator[Column]:
    for axis in axes_of(c):
        errors = [astuple(each.ranks.sign_error_of(axis)) for each in c.ranked.values()]
        fields = [f"sign_error_{name}[{axis}]" for name in (*_ERRORS, "environments")]
        yield Column(f"{axis} ({errors[0][-1]:,})", fields, "{:.2f} / {:.2f} / {:.2f}", errors)


def _seeds(c: MeasureComparison) -> Iterator[Column]:
    found = [c.seeds.get(name) for name in c.ranked]
    counts = [(len(each.by_seed),) if each else None for each in found]
    yield Column("Seeds", ["seeds"], "{}", counts)
    for title, key in (("Score", "score"), ("Kendall's τ", "kendall_tau")):
        spreads = [getattr(each, key) if each else None for each in found]
        moments, ends = [s and s[:2] for s in spreads], [s and s[2:] for s in spreads]
        yield Column(title, [f"{key}_mean", f"{key}_sd"], "{:z.2f} ± {:.2f}", moments)
        yield Column("Range", [f"{key}_min", f"{key}_max"], "[{:z.2f}, {:z.2f}]", ends)


def _differences(c: MeasureComparison) -> Iterator[Column]:
    rows = {name: row for row, name in enumerate(c.ranked, 1)}
    if len(rows) < 2 or not any(c.indistinguishable.values()):
        return
    yield Column("Row", ["row"], "{}", [(row,) for row in rows.values()])
    for basis, title in (("score", "By score"), ("kendall_tau", "By τ")):
        alike = c.indistinguishable[basis]
        cells = [(_ranges(map(rows.__getitem__, alike[n])),) if n in alike else None for n in rows]
        yield Column(title, [f"indistinguishable_by_{basis}"], "{}", cells, is_text=True)


def _ranges(numbers: Iterable[int]) -> str:
    """1, 2, 3, 5 as "1 to 3, 5"."""
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    parts = ([str(number) for _, number in run] for _, run in runs)
    return ", ".join(f"{p[0]} to {p[-1]}" if p[2:] else ", ".join(p) for p in parts) or "none"


def axes_of(comparison: MeasureComparison) -> list[str]:
    found = (axis for each in comparison.ranked.values() for axis in each.ranks.granulated_tau)
    return list(dict.fromkeys(found))


TABLES: dict[str, tuple[str, Callable[[MeasureComparison], Iterable[Column]]]] = {
    "measures": ("How well each measure predicts the gaps.", _measures),
    "tasks": ("The score ± its standard error, and Kendall's τ, on each task.", _tasks),
    "granulated_tau": (
        "Kendall's τ over models that differ in one hyperparameter alone, and its mean Ψ.",
        _granulated_tau,
    ),
    "scores_given": ("The score given no, one and two hyperparameters.", _scores_given),
    "sign_error": (
        "The robust sign error's mean / 90th percentile / maximum, by hyperparameter "
        "(with its number of environments).",
        _sign_error,
    ),
    "seeds": ("The mean ± the standard deviation over the seeds of the measure itself.", _seeds),
    "differences": (
        "The rows from which each measure cannot be told apart, at the 95% level.",
        _differences,
    ),
}
"""By file name, each table's caption and columns."""
