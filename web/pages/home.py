"""What belongs to no one competition."""

import io

from flask import Blueprint, Response, render_template, send_file

from competition.lookup import all_competitions
from ingestion_program.submission import read_submission
from starting_kit.catalog import SAMPLE
from web.context import fleet, records

blueprint = Blueprint("home", __name__)


@blueprint.get("/")
def front() -> str:
    return render_template("front.html", competitions=all_competitions(records()))


@blueprint.get("/sample-submission.zip")
def sample() -> Response:
    archive = io.BytesIO(read_submission(SAMPLE).to_zip())
    return send_file(archive, as_attachment=True, download_name="sample-submission.zip")


@blueprint.get("/healthz")
def health() -> dict[str, object]:
    return {"status": "ok", "slots": fleet().slots}
