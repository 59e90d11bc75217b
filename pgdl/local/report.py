"""One result's .predict files, and its self-contained page."""

from pathlib import Path

import jinja2

from ingestion_program.contract.limits import MB
from pgdl.local.result import Result, ties
from scoring_program.charts import models
from scoring_program.charts.plot import swatch
from scoring_program.details import TaskDetail, hyperparameters_of, model_details
from tasks_data.predictions import write_predictions

_WEB = Path(__file__).parents[2] / "web"
_TEMPLATES = jinja2.Environment(
    # pgdl-kit has no `web`, and gets the files that the page needs from there into this folder.
    loader=jinja2.FileSystemLoader([Path(__file__).parent, _WEB / "templates", _WEB / "static"]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(model_charts=models, swatch=swatch, ties=ties)


def write_report(result: Result, folder: Path) -> None:
    """Writes report.html and the .predict files of a complete result, or failure.html."""
    if result.failure or result.is_complete:
        page = folder / ("failure.html" if result.failure else "report.html")
        page.write_text(_page(result), "utf-8", errors="replace")
    for name, task in result.tasks.items() if result.is_complete else ():
        write_predictions(folder, name, task.values)


def _page(result: Result) -> str:
    gaps = {
        name: dict(zip(reference.models, reference.gaps, strict=True))
        for name, reference in result.references.items()
    }
    template = _TEMPLATES.get_template("report.html")
    return template.render(result=result, details=_details(result), gaps=gaps, MB=MB)


def _details(result: Result) -> dict[str, TaskDetail]:
    details = {}
    for name, found in result.analysis.tasks.items() if result.analysis else ():
        reference, task = result.references[name], result.tasks[name]
        seconds = {model: outcome.seconds for model, outcome in task.outcomes.items()}
        details[name] = TaskDetail(
            task=name,
            score=found.score,
            standard_error=found.standard_error,
            chance_95=found.chance_95,
            diagnostics=found.diagnostics,
            hyperparameters=hyperparameters_of(reference),
            models=model_details(reference, task.values, seconds),
        )
    return details
