"""The front page, the page on scoring, the sample downloads and the health check."""

from flask import Blueprint, Response, render_template
from werkzeug.exceptions import ServiceUnavailable

from competition.access.roles import visible_competitions
from competition.infrastructure.disk_space import disk_problem
from competition.tasks.kit import kit_download, kit_source, sample_submission
from scoring_program.example import worked_example
from tasks_data.runtime.frameworks import Framework
from web.context import db_session, fleet, platform, viewer
from web.limits import MIN_FREE_BYTES
from web.transfers import send

blueprint = Blueprint("home", __name__)

_EXAMPLE = worked_example()


@blueprint.get("/")
def front() -> str:
    competitions = visible_competitions(db_session(), viewer())
    return render_template("front.html", competitions=competitions, example=_EXAMPLE)


@blueprint.get("/scoring")
def metric() -> str:
    return render_template("metric.html", example=_EXAMPLE)


@blueprint.get("/sample-submission.zip")
def sample() -> Response:
    return send(sample_submission(Framework.TENSORFLOW))


@blueprint.get("/sample-submission-torch.zip")
def torch_sample() -> Response:
    return send(sample_submission(Framework.TORCH))


@blueprint.get("/starting-kit.zip")
def kit() -> Response:
    return send(kit_download())


@blueprint.get("/pgdl-kit.zip")
def installable_kit() -> Response:
    return send(kit_source())


@blueprint.get("/healthz")
def health() -> dict[str, object]:
    slots = fleet().slots
    if problem := disk_problem(platform(), MIN_FREE_BYTES):
        raise ServiceUnavailable(problem)
    return {"status": "ok", "slots": slots}
