"""What `pgdl run --out` writes: the .predict files, and one self-contained page."""

from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from ingestion_program.contract.limits import MB
from pgdl.local.result import Result, ties
from scoring_program.charts import models
from scoring_program.charts.plot import swatch
from scoring_program.details import TaskDetail, hyperparameters_of, model_details
from tasks_data.predictions import write_predictions

_TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.FileSystemLoader(Path(__file__).parent),
            jinja2.PackageLoader("web", "templates"),
            jinja2.PackageLoader("web", "static"),
        ]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(model_charts=models, swatch=swatch, ties=ties)


def write_outputs(result: Result, folder: Path) -> Path:
    """Writes the report, and after a success the .predict files. Returns the report's path.

    Only a success replaces earlier results, and only once all its files are written.
    """
    page = "failure.html" if result.failure else "report.html"
    with TemporaryDirectory(prefix=".pgdl-", dir=folder) as temporary:
        written = Path(temporary)
        (written / page).write_text(_page(result), "utf-8", errors="replace")
        for name, task in () if result.failure else result.tasks.items():
            write_predictions(written, name, task.values)
        for file in list(written.iterdir()):
            file.replace(folder / file.name)
    if not result.failure:
        (folder / "failure.html").unlink(missing_ok=True)
    return folder / page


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
