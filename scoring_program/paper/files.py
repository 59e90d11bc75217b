"""Writes all of a paper's files into a folder."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scoring_program.measure_comparison import MeasureComparison
from scoring_program.paper.formats import to_csv, to_markdown
from scoring_program.paper.latex import latex_document, to_latex
from scoring_program.paper.models import model_rows
from scoring_program.paper.record import FORMAT, file_digest, make_record
from scoring_program.paper.tables import TABLES, comparison_tables
from tasks_data.base.errors import InputError, listing
from tasks_data.base.temporary import temporary_folder

_RECORD = "record.json"
_FIGURES = ("measures", "hyperparameters", "differences", "values")
_FIGURE_FORMATS = ("pdf", "svg", "png")
_NAMES = (
    *(_RECORD, "models.csv", "statistics.csv", "statistics.json", "tables.tex"),
    *(f"tables/{name}.{suffix}" for name in TABLES for suffix in ("csv", "md", "tex")),
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in _FIGURE_FORMATS),
)


def require_replaceable(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Raises InputError if writing would replace an input, or a file that we did not write.

    A file that was edited since counts as such.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    present = [name for name in _NAMES if (folder / name).exists()]
    ours = _recorded(folder)
    sources = {file.resolve() for file in inputs}
    if lost := [n for n in present if n not in ours or (folder / n).resolve() in sources]:
        raise InputError(f"Writing to {folder} would replace {listing(lost)}. Name another folder.")


def write_paper_files(
    comparison: MeasureComparison,
    folder: Path,
    record: Mapping[str, Any],
    columns: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Writes the tables, the figures and record.json, which gains the entries of `record`.

    `columns` are for `model_rows`. Earlier results are replaced only once all files are written.
    """
    from scoring_program.paper.figures import save_figures

    require_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with temporary_folder(folder) as new:
        for part in ("tables", "figures"):
            (new / part).mkdir()
            (folder / part).mkdir(exist_ok=True)
        for name, text in _texts(comparison, columns or {}):
            (new / name).write_text(text, "utf-8", errors="replace", newline="")
        save_figures(comparison, new / "figures", _FIGURE_FORMATS)
        files = {name: new / name for name in _NAMES if (new / name).exists()}
        (new / _RECORD).write_bytes(
            _json(make_record(comparison.references, files, record)).encode()
        )
        for name in _NAMES:
            if (new / name).exists():
                (new / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


def _texts(
    comparison: MeasureComparison, columns: Mapping[str, Mapping[str, Any]]
) -> Iterator[tuple[str, str]]:
    yield "models.csv", to_csv(model_rows(comparison, columns))
    frame = comparison.to_frame(by_task=len(comparison.references) > 1).reset_index()
    yield "statistics.csv", to_csv([list(frame), *frame.to_dict("split")["data"]])
    yield "statistics.json", _json(comparison.to_json())
    tables = comparison_tables(comparison)
    for name, table in tables.items():
        yield f"tables/{name}.csv", to_csv(table.numbers())
        yield f"tables/{name}.md", to_markdown(table)
        yield f"tables/{name}.tex", to_latex(table)
    yield "tables.tex", latex_document({f"tables/{name}": table for name, table in tables.items()})


def _json(document: object) -> str:
    return json.dumps(document, indent=2, default=str) + "\n"


def recorded_command(folder: Path) -> str | None:
    """The command that wrote the folder's files, if any did."""
    return _read_record(folder).get("command")


def _recorded(folder: Path) -> set[str]:
    """The files that an earlier call wrote there, and that are unchanged."""
    record = _read_record(folder)
    digests = record.get("files", {})
    present = (name for name in _NAMES if (folder / name).is_file())
    unchanged = {name for name in present if digests.get(name) == file_digest(folder / name)}
    return {_RECORD, *unchanged} if record else set()


def _read_record(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        record = json.loads((folder / _RECORD).read_bytes())
        if isinstance(record, dict) and record.get("format") == FORMAT:
            return record
    return {}
