"""Taking part: forming a team, uploading, and following a submission."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_security import auth_required, current_user

from competition.admission import admit, obstacle
from competition.errors import Refusal
from competition.lookup import find_phase
from competition.quota import quota_of
from competition.reports import list_submissions, report_submission
from competition.teams import create_team, team_of
from ingestion_program.submission import MAX_UPLOAD_BYTES
from tasks_data.errors import InputError
from web.context import now, platform, records, viewer
from web.errors import status_of

blueprint = Blueprint("submissions", __name__)

_PHASE = "/competitions/<slug:slug>/phases/<slug:phase_slug>"


@blueprint.get(f"{_PHASE}/submissions")
def index(slug: str, phase_slug: str, error: InputError | None = None) -> str:
    phase, user = find_phase(records(), slug, phase_slug), viewer()
    team = team_of(records(), user, phase.competition)
    quota = quota_of(records(), team, phase, now()) if team else None
    return render_template(
        "submissions.html",
        phase=phase,
        team=team,
        quota=quota,
        obstacle=obstacle(phase, quota, now()) if quota else None,
        submissions=list_submissions(records(), user, phase) if user else [],
        max_upload_bytes=MAX_UPLOAD_BYTES,
        error=error,
    )


@blueprint.post(f"{_PHASE}/team")
@auth_required("session")
def join(slug: str, phase_slug: str) -> ResponseReturnValue:
    try:
        create_team(platform(), current_user, slug, request.form.get("name", ""))
    except InputError as error:
        return index(slug, phase_slug, error), status_of(error)
    return redirect(url_for(".index", slug=slug, phase_slug=phase_slug), 303)


@blueprint.post(f"{_PHASE}/submissions")
@auth_required("session")
def upload(slug: str, phase_slug: str) -> ResponseReturnValue:
    file = request.files.get("file")
    try:
        if not (file and file.filename):
            raise Refusal("Choose a zip or a .py file to upload.")
        admitted = admit(
            platform(), current_user, slug, phase_slug, file.stream, file.filename, now()
        )
    except InputError as error:
        return index(slug, phase_slug, error), status_of(error)
    return redirect(url_for(".show", submission_id=admitted), 303)


@blueprint.get("/submissions/<int:submission_id>")
@auth_required("session")
def show(submission_id: int) -> str:
    report = report_submission(records(), current_user, submission_id)
    phase = find_phase(records(), report.competition, report.phase)
    return render_template("submission.html", phase=phase, report=report)
