"""From a table of runs to every measure's statistics."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring_program.measure_comparison import MeasureComparison
from scoring_program.measure_statistics import measure_statistics
from scoring_program.metric import ScoringError, require_defined
from scoring_program.paper.files import recorded_command, require_replaceable, write_paper_files
from scoring_program.paper.record import file_digest
from scoring_program.progress import tracked
from scoring_program.runs.table import RunTable, TableOptions, read_run_table
from tasks_data.base.errors import InputError
from tasks_data.reference import Reference
from tasks_data.sweeps.design import DEFAULT_BINS, thin_cells

if TYPE_CHECKING:
    from pandas import DataFrame


def analyze(
    table: Any,
    *,
    measures: str | Sequence[str],
    axes: str | Sequence[str],
    gap: str | None = None,
    repeat: str | None = None,
    by: str | None = None,
    test_size: int | None = None,
    bins: int = DEFAULT_BINS,
    skip_failed: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> "DataFrame":
    """`pgdl analyze` on a DataFrame, a list of dicts or a file. The options are the command's.

    The result has a row for each measure, the best first, or with `by` for each task and measure.
    Its `attrs` have the `notes` that the command prints, the runs that were `left_out`, and
    `chance_95_of_best`.
    """
    measures, axes = ([each] if isinstance(each, str) else list(each) for each in (measures, axes))
    options = TableOptions(measures, axes, gap, repeat, by, test_size, bins, skip_failed)
    runs, comparison = analyze_table(table, options, None if out is None else Path(out))
    frame = comparison.to_frame(by_task=by is not None)
    frame.attrs = {
        "notes": [*runs.lines(), *comparison.notes()],
        "left_out": runs.failures,
        "chance_95_of_best": comparison.chance_of_best,
    }
    return frame


def analyze_table(
    table: Any, options: TableOptions, out: Path | None = None
) -> tuple[RunTable, MeasureComparison]:
    """Reads the table and compares its measures. With `out`, writes the paper's files there."""
    files = [Path(table)] if isinstance(table, str | os.PathLike) else []
    if out:
        require_replaceable(out, files)
        if (command := recorded_command(out)) not in (None, "analyze"):
            raise InputError(f"{out} holds the results of pgdl {command}. Name another folder.")
    runs = read_run_table(table, options)
    references = runs.references
    test_sizes = _test_sizes(references, options.test_size)
    unscored = {name: why for name, task in references.items() if (why := _why_unscored(task))}
    values = {
        name: {task: {m: column[m] for m in found.models} for task, found in references.items()}
        for name, column in runs.values.items()
    }
    statistics = {
        name: measure_statistics(references, predictions, test_sizes, unscored)
        for name, predictions in tracked(values.items(), "Measures")
        if name not in runs.problems
    }
    comparison = MeasureComparison(
        references, values, statistics, runs.problems, unscored, test_sizes
    )
    if out:
        record = {
            "command": "analyze",
            "inputs": {file.name: file_digest(file) for file in files},
            "options": asdict(options),
            "left_out": runs.failures,
        }
        write_paper_files(comparison, out, record, runs.columns)
    return runs, comparison


def _why_unscored(reference: Reference) -> str | None:
    if thin := thin_cells(reference.axes):
        return thin
    try:
        require_defined(reference)
    except ScoringError as error:
        return str(error)
    return None


def _test_sizes(references: Mapping[str, Reference], test_size: int | None) -> dict[str, int]:
    if test_size is None:
        return {}
    if test_size < 1:
        raise InputError(f"A test set has at least one example, not {test_size}.")
    for reference in references.values():
        for location, gap in zip(reference.models, reference.gaps, strict=True):
            if abs(gap) > 1:
                raise InputError(
                    f"{location}: the gap is {gap:g}, but the sign error needs a difference of "
                    "accuracies. Write it as 0.043 or as 4.3%, or give no test size."
                )
    return dict.fromkeys(references, int(test_size))
