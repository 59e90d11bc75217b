"""Reads a table of runs into tasks, by the rules of `pgdl task import`."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from scoring_program.runs.numbers import read_numbers
from tasks_data.base.errors import InputError, listing
from tasks_data.reference import Reference
from tasks_data.sweeps.axes import REPEAT
from tasks_data.sweeps.cells import parse_accuracy, parse_level
from tasks_data.sweeps.design import DEFAULT_BINS, Design, read_design
from tasks_data.sweeps.failures import failure_lines, lacking_results, require_skippable
from tasks_data.sweeps.rows import Row, read_rows

ACCURACIES = ("train_acc", "test_acc")
_MODEL = "model"
_GAP = "gap"


@dataclass(frozen=True)
class TableOptions:
    """What a table's columns mean. An axis or a measure may be a pattern, such as `hp.*`."""

    measures: Sequence[str]
    axes: Sequence[str]
    gap: str | None = None
    repeat: str | None = None
    by: str | None = None
    test_size: int | None = None
    bins: int = DEFAULT_BINS
    skip_failed: bool = False


@dataclass(frozen=True)
class RunTable:
    """A table's tasks. A model's name is its row's location, and `failures` were left out.

    `values` are by measure and model. `problems` say why a measure cannot be used, and
    `columns` has, by title and model, what else identifies a run.
    """

    references: dict[str, Reference]
    designs: dict[str, Design]
    values: dict[str, dict[str, float]]
    problems: dict[str, str]
    failures: dict[str, str]
    columns: dict[str, dict[str, Any]]
    repeat: str

    def lines(self) -> Iterator[str]:
        """Describes the runs that were left out, and each task's design."""
        yield from failure_lines(self.failures)
        for name, design in self.designs.items():
            yield f"{name} has {len(design.settings):,} runs."
            yield from design.lines()
            if self.repeat in self.columns:
                seeds = map(self.columns[self.repeat].get, self.references[name].models)
                distinct = set(zip(design.settings, seeds, strict=True))
                if twice := len(design.settings) - len(distinct):
                    yield (
                        f"{twice:,} runs have the setting and the {self.repeat} of another, and "
                        "count as repeats. Is a hyperparameter missing, or a row there twice?"
                    )


def read_run_table(table: Any, options: TableOptions) -> RunTable:
    """Reads a file, a DataFrame or a list of dicts."""
    results = (options.gap,) if options.gap else ACCURACIES
    others = [*results, *filter(None, (options.repeat, options.by))]
    named = [name for name in (*options.axes, *options.measures) if not _is_pattern(name)]
    rows = read_rows(table, [*named, *others], (_MODEL, REPEAT))
    titles, repeat = list(next(iter(rows.values()))), options.repeat or REPEAT
    taken = [*others, *ACCURACIES, _GAP, repeat, _MODEL]
    narrower = [name for name in options.measures if name != "*"]
    as_measures = [title for title in titles if any(fnmatchcase(title, n) for n in narrower)]
    axes = _matching(options.axes, titles, [*taken, *narrower, *as_measures])
    axes = [axis for axis in axes if axis != options.by]
    measures = _matching(options.measures, titles, [*taken, *axes])
    if not measures:
        raise InputError("Name at least one column as a measure.")
    if options.repeat in axes:
        raise InputError(f"{options.repeat} cannot be both the repeat and a hyperparameter.")

    gaps, failures = _read_gaps(rows, options.gap)
    require_skippable(failures, len(rows), options.skip_failed)
    values, problems = _read_measures({at: rows[at] for at in gaps}, measures)
    for name, column in values.items():
        lacking = [at for at, number in column.items() if not math.isfinite(number)]
        if len(lacking) == len(column):
            problems[name] = "It has no finite value."
        elif lacking and options.skip_failed:
            failures |= {at: f"its {name} is not finite" for at in lacking if at not in failures}
        elif lacking:
            problems[name] = (
                f"It is blank or not finite in {len(lacking):,} of {len(column):,} runs, first at "
                f"{lacking[0]}. To leave those runs out for every measure, pass --skip-failed, "
                "or skip_failed=True in Python."
            )
    require_skippable(failures, len(rows), options.skip_failed)
    if len(problems) == len(measures):
        raise InputError("\n".join(f"{name}: {problem}" for name, problem in problems.items()))
    failures = {at: failures[at] for at in rows if at in failures}
    rows = {at: row for at, row in rows.items() if at not in failures}

    references, designs = {}, {}
    for name, task in _split(rows, options.by, _name_of(table)).items():
        design = designs[name] = read_design(task.values(), axes, options.bins)
        task_gaps = tuple(gaps[at] for at in task)
        references[name] = Reference(tuple(task), task_gaps, design.axes, settings=design.settings)
    columns = {
        title: {
            at: row[title] if title == _MODEL else parse_level(row[title])
            for at, row in rows.items()
        }
        for title in (_MODEL, *axes, repeat)
        if title in titles
    }
    return RunTable(references, designs, values, problems, failures, columns, repeat)


def _is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def _matching(names: Sequence[str], titles: Sequence[str], taken: Collection[str]) -> list[str]:
    """The columns with these names. A pattern passes over those that are `taken`."""
    found = []
    for name in names:
        free = (title for title in titles if title not in taken)
        matches = [name] if name in titles else [t for t in free if fnmatchcase(t, name)]
        if not matches:
            raise InputError(f"No unused column matches {name}. There are {listing(titles, 30)}.")
        found += matches
    return list(dict.fromkeys(found))


def _read_gaps(rows: Mapping[str, Row], gap: str | None) -> tuple[dict[str, float], dict[str, str]]:
    """By location, the gap of each run that has one, and why each other run has none."""
    if gap:
        numbers = read_numbers(gap, {at: row[gap] for at, row in rows.items()})
        gaps = {at: number for at, number in numbers.items() if math.isfinite(number)}
        return gaps, {at: f"it has no value for {gap}" for at in rows if at not in gaps}
    failures, gaps = lacking_results(rows, ACCURACIES), {}
    for at, row in rows.items():
        if at not in failures:
            train, test = (parse_accuracy(row[title], f"{at}: {title}") for title in ACCURACIES)
            gaps[at] = round(train - test, 12)  # So that 0.9 - 0.8 ties with 0.8 - 0.7.
    return gaps, failures


def _read_measures(
    rows: Mapping[str, Row], measures: Sequence[str]
) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    values, problems = {}, {}
    for name in measures:
        try:
            values[name] = read_numbers(name, {at: row[name] for at, row in rows.items()})
        except InputError as error:
            problems[name] = str(error)
    return values, problems


def _split(rows: Mapping[str, Row], by: str | None, name: str) -> dict[str, dict[str, Row]]:
    """The rows by task. Spellings of one value are one task, under the first of them."""
    if by is None:
        return {name: dict(rows)}
    names: dict[object, str] = {}
    tasks: dict[str, dict[str, Row]] = {}
    for at, row in rows.items():
        task = names.setdefault(parse_level(row[by]), str(row[by]).strip() or "none")
        tasks.setdefault(task, {})[at] = row
    return tasks


def _name_of(table: Any) -> str:
    return Path(table).stem if isinstance(table, str | os.PathLike) else "table"
