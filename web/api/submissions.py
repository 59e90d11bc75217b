"""A team's submissions. `docs/api.md` explains each field."""

from datetime import datetime
from typing import Annotated

from flask import Response, url_for
from pydantic import BaseModel, BeforeValidator

from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.results import reports
from competition.submissions import actions
from competition.submissions.admission import Upload, admit
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from web.api.routing import PHASE, SUBMISSION, Answer, FileForm, Routes, caller
from web.context import db_session, fresh_db_session, platform
from web.transfers import arrival, send

routes = Routes("submissions")


class NamedFile(FileForm):
    name: str = ""
    framework: Annotated[Framework | None, BeforeValidator(lambda text: text or None)] = None


class NewName(BaseModel):
    name: str


class Pick(BaseModel):
    is_picked: bool


class Summary(Answer):
    id: int
    name: str
    team: str | None
    submitted_at: datetime
    state: reports.State
    verdict: Verdict | None
    score: float | None
    uses_quota: bool
    is_picked: bool
    carried_from: int | None
    disqualified: str | None
    standard_error: float | None
    step: reports.Step | None
    is_over_cap: bool
    framework: Framework
    is_unsupported: bool
    is_withdrawn: bool
    is_outdated: bool
    runtime_differs: bool


class Submission(Summary):
    competition: str
    phase: str
    authors: list[str]
    queue_place: int | None
    worker_is_alive: bool
    waiting_reason: str | None
    progress: float | None
    sealed: bool
    is_rerunning: bool
    tasks: dict[str, float]
    seconds: float | None
    trial: reports.RunReport | None
    failure: reports.RunReport | None
    task_standard_errors: dict[str, float | None]
    chance_95: float | None
    task_chance_95: dict[str, float | None]
    within_chance: bool | None
    worst_task: str | None
    advice: str | None


@routes.post(f"{PHASE}/submissions", takes=NamedFile, gives=Submission, status=201)
def submit(
    slug: str, phase_slug: str, body: NamedFile
) -> tuple[reports.Report, int, dict[str, str]]:
    """Upload a submission. Files that your team has sent before give 200 and that submission."""
    upload = Upload(body.file.stream, body.file.filename or "", body.name, body.framework)
    admitted = admit(platform(), caller(), slug, phase_slug, upload, arrival())
    location = url_for(".get_submission", submission_id=admitted.submission_id)
    return report(admitted.submission_id), 201 if admitted.is_new else 200, {"Location": location}


@routes.get(f"{PHASE}/submissions", lists=Summary)
def list_submissions(slug: str, phase_slug: str, paging: Paging) -> Paged[reports.Summary]:
    """List your team's submissions, or all for an organizer. The newest first."""
    phase = visible_phase(db_session(), caller(), slug, phase_slug)
    return reports.list_submissions(db_session(), caller(), phase, paging)


@routes.get(SUBMISSION, gives=Submission)
def get_submission(submission_id: int) -> reports.Report:
    """Read a submission's state and result."""
    return report(submission_id)


@routes.get(f"{SUBMISSION}/archive", sends="application/zip")
def download(submission_id: int) -> Response:
    """Download its files."""
    return send(actions.download(platform(), caller(), submission_id))


@routes.put(f"{SUBMISSION}/name", takes=NewName, gives=Submission)
def rename(submission_id: int, body: NewName) -> reports.Report:
    """Rename it."""
    actions.rename(platform(), caller(), submission_id, body.name)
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
    return reports.report_submission(fresh_db_session(), caller(), submission_id)
