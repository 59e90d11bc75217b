"""API routes for a team's submissions."""

from typing import Annotated

from flask import Response, url_for
from pydantic import BaseModel, BeforeValidator

from api_models.submissions import Submission, SubmissionSummary
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.results import reports
from competition.specs.methods import Method
from competition.submissions import actions
from competition.submissions.admission import Upload, admit
from tasks_data.runtime.frameworks import Framework
from web.api.routing import PHASE, RESUMABLE, SUBMISSION, FileForm, NewName, Routes, caller
from web.context import db_session, fresh_db_session, platform
from web.transfers import arrival_time, send

routes = Routes("submissions")


class NamedFile(FileForm):
    name: str = ""
    framework: Annotated[Framework | None, BeforeValidator(lambda text: text or None)] = None


class Pick(BaseModel):
    is_picked: bool


@routes.post(
    f"{PHASE}/submissions",
    takes=NamedFile,
    gives=Submission,
    status=201,
    other_statuses={200: "Your team has sent these files before. This is that submission."},
)
def submit(
    slug: str, phase_slug: str, body: NamedFile
) -> tuple[reports.Report, int, dict[str, str]]:
    """Upload a submission. Files that your team has sent before give 200 and that submission."""
    upload = Upload(body.file.stream, body.file.filename or "", body.name, body.framework)
    admitted = admit(platform(), caller(), slug, phase_slug, upload, arrival_time())
    location = url_for(".get_submission", submission_id=admitted.submission_id)
    return report(admitted.submission_id), 201 if admitted.is_new else 200, {"Location": location}


@routes.get(f"{PHASE}/submissions", lists=SubmissionSummary)
def list_submissions(slug: str, phase_slug: str, paging: Paging) -> Paged[reports.Summary]:
    """List your team's submissions, or all for an organizer. The newest first."""
    phase = visible_phase(db_session(), caller(), slug, phase_slug)
    return reports.list_submissions(db_session(), caller(), phase, paging)


@routes.get(SUBMISSION, gives=Submission)
def get_submission(submission_id: int) -> reports.Report:
    """Read a submission's state and result."""
    return report(submission_id)


@routes.get(f"{SUBMISSION}/archive", sends="application/zip", other_statuses=RESUMABLE)
def download(submission_id: int) -> Response:
    """Download its files."""
    return send(actions.download(platform(), caller(), submission_id))


@routes.put(f"{SUBMISSION}/name", takes=NewName, gives=Submission)
def rename(submission_id: int, body: NewName) -> reports.Report:
    """Rename it."""
    actions.rename(platform(), caller(), submission_id, body.name)
    return report(submission_id)


@routes.put(f"{SUBMISSION}/method", takes=Method, gives=Submission)
def describe(submission_id: int, body: Method) -> reports.Report:
    """Describe its method, where that differs from its team's."""
    actions.describe(platform(), caller(), submission_id, body)
    return report(submission_id)


@routes.post(f"{SUBMISSION}/cancel", gives=Submission)
def cancel(submission_id: int) -> reports.Report:
    """Cancel it."""
    actions.cancel(platform(), caller(), submission_id)
    return report(submission_id)


@routes.put(f"{SUBMISSION}/pick", takes=Pick, gives=Submission)
def pick(submission_id: int, body: Pick) -> reports.Report:
    """Pick it for the next phase, or take that back."""
    actions.pick(platform(), caller(), submission_id, is_picked=body.is_picked)
    return report(submission_id)


def report(submission_id: int) -> reports.Report:
    """A submission as the caller may see it, after any change that this request has made."""
    return reports.report_submission(fresh_db_session(), caller(), submission_id)
