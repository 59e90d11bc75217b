"""What `--out` gets when a run ends: reports, .predict files, the values and a paper's files.

Only a run in which some row is complete replaces earlier results, and only once all are written.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pgdl.local.findings import Findings
from pgdl.local.report import write_report
from pgdl.local.saving.kept_files import folder_name
from pgdl.local.saving.written_files import move_into
from pgdl.local.sweep import parameters_to_json
from pgdl.terminal import note
from scoring_program.paper.files import require_replaceable, write_paper_files
from scoring_program.paper.formats import to_csv
from tasks_data.base.errors import InputError
from tasks_data.base.temporary import temporary_folder

ROWS_FOLDER = "by-measure"
VALUES_FILE = "pgdl-values.csv"
PARTIAL_FILE = "pgdl-partial.csv"


def may_be_replaced(saved: Path, out: Path) -> bool:
    """Whether writing to `out` could replace this folder of results or this .predict file."""
    folder, out = (saved if saved.is_dir() else saved.parent).resolve(), out.resolve()
    return folder == out or folder.is_relative_to(out / ROWS_FOLDER)


def write_outputs(findings: Findings, folder: Path) -> None:
    is_result = any(result.is_complete for result in findings.results)
    with temporary_folder(folder) as new:
        table = new / (VALUES_FILE if is_result else PARTIAL_FILE)
        table.write_text(to_csv(_value_rows(findings)), "utf-8", errors="replace", newline="")
        if findings.only:
            write_report(findings.only, new)
        for result in findings.results if is_result and not findings.only else ():
            (own := new / ROWS_FOLDER / folder_name(result.name)).mkdir(parents=True)
            write_report(result, own)
        move_into(new, folder, removes_earlier=is_result)
    if is_result and findings.comparison.statistics:
        try:
            require_replaceable(folder)
        except InputError as error:
            remedy = f"pgdl compare {folder} --out DIR writes them from the saved values."
            note(f"No tables or figures were written. {error} {remedy}")
        else:
            write_paper_files(findings.comparison, folder, findings.record())


def _value_rows(findings: Findings) -> Iterator[list[Any]]:
    """A header, and a row for each value or failure."""
    yield ["measure", "parameters", "seed", "task", "model", "value", "verdict", "seconds"]
    for result in findings.results:
        parameters = json.dumps(parameters_to_json(result.call), ensure_ascii=False)
        for seed, tasks in result.by_seed.items():
            for name, task in tasks.items():
                for model, outcome in task.outcomes.items():
                    shown = result.model_names[name].get(model, model)
                    cells = (outcome.value, outcome.verdict, outcome.seconds)
                    yield [result.name, parameters, seed, name, shown, *cells]
