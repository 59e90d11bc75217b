"""What `pgdl run --out` writes: the .predict files, and one self-contained page."""

from pathlib import Path

import jinja2

from ingestion_program.limits import MB
from pgdl.local.result import Result
from tasks_data.predictions import predictions_file, write_predictions

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_outputs(result: Result, folder: Path) -> None:
    """Leaves no values of an earlier run beside this one's, where they could be scored together."""
    for name in result.references.keys() | result.tasks.keys():
        predictions_file(folder, name).unlink(missing_ok=True)
    for name, task in result.tasks.items():
        if not task.failure:
            write_predictions(folder, name, task.values)
    gaps = {
        name: dict(zip(reference.models, reference.gaps, strict=True))
        for name, reference in result.references.items()
    }
    page = _TEMPLATES.get_template("report.html").render(result=result, gaps=gaps, MB=MB)
    (folder / "report.html").write_text(page, "utf-8", errors="replace")
