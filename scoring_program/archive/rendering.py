"""Makes the archive's pages, tables, figures and citations from its record."""

import hashlib
import json
import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from scoring_program.archive.record import EntryRecord, PhaseRecord, ResultsRecord
from scoring_program.paper.formats import to_csv
from scoring_program.paper.latex import escape, to_latex
from scoring_program.paper.tables import MISSING, Column, Table

_CSV_COLUMNS = (
    *("rank", "best_rank", "worst_rank", "team", "score", "standard_error"),
    *("is_baseline", "is_outdated", "runtime", "code_sha256"),
)
_METHOD_COLUMNS = ("description", "affiliations", "paper_url", "code_url")

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["score"] = lambda value: MISSING if value is None else f"{value:.2f}"
_TEMPLATES.filters["utc"] = lambda instant: f"{instant.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def render(results: ResultsRecord) -> dict[str, str]:
    """The files' texts by path. The same record always gives the same ones."""
    bibtex = _bibtex(results)
    files = {
        "index.html": _fill("index.html", results=results, bibtex=bibtex),
        "citation.bib": bibtex,
        "CITATION.cff": _citation_file(results),
    }
    for phase in results.phases:
        own = {
            "index.html": _fill("phase.html", results=results, phase=phase),
            "ranking.csv": _csv(phase),
            "ranking.tex": to_latex(_table(results, phase)),
        }
        if phase.ranked:
            own["scores.svg"] = _fill("scores.svg", phase=phase, top=_axis_end(phase))
        if phase.records:
            own["progress.svg"] = _fill("progress.svg", phase=phase, top=_axis_end(phase))
        files |= {f"phases/{phase.slug}/{name}": text for name, text in own.items()}
    return files


def _fill(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def _axis_end(phase: PhaseRecord) -> int:
    """A multiple of 5 that no interval passes."""
    ends = (entry.score + 2 * (entry.standard_error or 0) for entry in phase.entries)
    return min(5 * math.ceil(max(*ends, phase.chance_95 or 0, 1) / 5), 100)


def _csv(phase: PhaseRecord) -> str:
    tasks = [task.name for task in phase.tasks]
    header = [*_CSV_COLUMNS, "submitted_at", *(f"{t} score" for t in tasks), *_METHOD_COLUMNS]
    rows = (
        [
            *(getattr(entry, column) for column in _CSV_COLUMNS),
            entry.submitted_at.isoformat(),
            *map(entry.tasks.get, tasks),
            *(getattr(entry.method, column) for column in _METHOD_COLUMNS),
        ]
        for entry in phase.entries
    )
    return to_csv([header, *rows])


def _table(results: ResultsRecord, phase: PhaseRecord) -> Table:
    def column(title: str, template: str, cell: Callable[[EntryRecord], Any]) -> Column:
        cells = [(cell(entry),) for entry in phase.entries]
        return Column(title, [title], template, cells, is_text=cell is _row_name)

    def on_task(name: str) -> Column:
        return column(name, "{:.2f}", lambda entry: entry.tasks.get(name))

    return Table(
        f"{results.title}, {phase.title}: conditional mutual information, from 0 to 100.",
        [
            column("Rank", "{}", lambda entry: entry.rank),
            column("Team", "{}", _row_name),
            column("Score", "{:.2f}", lambda entry: entry.score),
            column("Standard error", "{:.2f}", lambda entry: entry.standard_error),
            *(on_task(task.name) for task in phase.tasks),
        ],
    )


def _row_name(entry: EntryRecord) -> str:
    return f"{entry.team} (baseline)" if entry.is_baseline else entry.team


def _published_at(results: ResultsRecord) -> datetime:
    return max(phase.revisions[-1].created_at for phase in results.phases).astimezone(UTC)


def _version(results: ResultsRecord) -> str:
    """The hash tells apart archives in which only a name or a method was corrected."""
    revisions = "; ".join(f"{p.title}, revision {p.revisions[-1].number}" for p in results.phases)
    record = json.dumps(results.model_dump(mode="json"), sort_keys=True)
    return f"{revisions} (record {hashlib.sha256(record.encode()).hexdigest()[:8]})"


def _bibtex(results: ResultsRecord) -> str:
    year = _published_at(results).year
    names = [_bibtex_text(name).replace(" and ", " {and} ") for name in results.authors]
    fields = {
        "title": f"{{Results of {_bibtex_text(results.title)}}}",
        "author": " and ".join(names).replace("{,}", ",")
        or f"{{The organizers of {_bibtex_text(results.title)}}}",
        "year": year,
        "note": _bibtex_text(_version(results)),
        **({"url": results.url} if results.url else {}),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@misc{{{results.slug}-{year},\n{lines}}}\n"


def _bibtex_text(text: str) -> str:
    """BibTeX counts a brace even after a backslash."""
    return escape(text).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")


def _citation_file(results: ResultsRecord) -> str:
    def author(name: str) -> dict[str, str]:
        family, comma, given = name.partition(", ")
        return {"family-names": family, "given-names": given} if comma else {"name": name}

    document = {
        "cff-version": "1.2.0",
        "message": "If you use these results, cite them as below.",
        "type": "dataset",
        "title": f"Results of {results.title}",
        "authors": list(map(author, results.authors))
        or [{"name": f"The organizers of {results.title}"}],
        "version": _version(results),
        "date-released": f"{_published_at(results):%Y-%m-%d}",
        **({"url": results.url} if results.url else {}),
    }
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=10**6)
