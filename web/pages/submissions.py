"""The pages for uploading a submission and following it."""

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue
from flask_login import login_required

from competition.access.roles import membership_of, visible_phase
from competition.infrastructure.store import StoreError
from competition.queue.frameworks import trial_task
from competition.results.diagnostics import task_details
from competition.results.reports import list_submissions, report_submission
from competition.submissions import actions
from competition.submissions.admission import Upload, admit
from competition.submissions.eligibility import eligibility_in
from ingestion_program.contract.reading import MAX_UPLOAD_BYTES
from scoring_program.details import TaskDetail
from web.context import as_participant, current_user, db_session, now, platform, viewer
from web.pages.forms import (
    chosen_file,
    chosen_framework,
    flash_and_redirect,
    is_checked,
    paging,
    show_errors_on,
    text,
    typed_method,
)
from web.transfers import arrival_time, send

blueprint = Blueprint("submissions", __name__)

_LIST = "/competitions/<slug:slug>/phases/<slug:phase_slug>/submissions"
_ONE = "/submissions/<int:submission_id>"


@blueprint.get(_LIST)
def index(slug: str, phase_slug: str) -> str:
    user = viewer()
    phase = visible_phase(db_session(), user, slug, phase_slug)
    membership = membership_of(db_session(), user, phase.competition)
    is_member = membership and membership.is_approved
    return render_template(
        "submissions.html",
        competition=phase.competition,
        phase=phase,
        membership=membership,
        eligibility=eligibility_in(db_session(), current_user(), slug, phase_slug, now())
        if is_member
        else None,
        submissions=user
        and list_submissions(db_session(), user, phase, paging(), as_participant=as_participant()),
        untried=[each for each in phase.accepted_frameworks if not trial_task(phase, each)],
        max_upload_bytes=MAX_UPLOAD_BYTES,
    )


@blueprint.post(_LIST)
@login_required
@show_errors_on(index)
def upload(slug: str, phase_slug: str) -> ResponseReturnValue:
    file = chosen_file("a zip or a .py file")
    sent = Upload(file.stream, file.filename or "", text("name"), chosen_framework())
    admitted = admit(platform(), current_user(), slug, phase_slug, sent, arrival_time())
    note = None if admitted.is_new else "Your team has sent these files before. This cost nothing."
    return flash_and_redirect(note, ".show", submission_id=admitted.submission_id)


@blueprint.get(_ONE)
@login_required
def show(submission_id: int) -> str:
    report = report_submission(
        db_session(), current_user(), submission_id, as_participant=as_participant()
    )
    phase = visible_phase(db_session(), current_user(), report.competition, report.phase)
    return render_template(
        "submission.html",
        competition=phase.competition,
        phase=phase,
        report=report,
        details=_details(submission_id),
    )


def _details(submission_id: int) -> list[TaskDetail] | None:
    """The diagnostics by task, or None if the store fails, so that the page still renders."""
    try:
        return task_details(
            db_session(),
            platform().store,
            current_user(),
            submission_id,
            as_participant=as_participant(),
        )
    except StoreError:
        return None


@blueprint.get(f"{_ONE}/archive")
@login_required
def download(submission_id: int) -> Response:
    return send(actions.download(platform(), current_user(), submission_id))


@blueprint.post(f"{_ONE}/name")
@login_required
@show_errors_on(show)
def rename(submission_id: int) -> ResponseReturnValue:
    actions.rename(platform(), current_user(), submission_id, text("name"))
    return flash_and_redirect(None, ".show", submission_id=submission_id)


@blueprint.post(f"{_ONE}/method")
@login_required
@show_errors_on(show)
def describe(submission_id: int) -> ResponseReturnValue:
    actions.describe(platform(), current_user(), submission_id, typed_method())
    return flash_and_redirect("The method is saved.", ".show", submission_id=submission_id)


@blueprint.post(f"{_ONE}/cancel")
@login_required
@show_errors_on(show)
def cancel(submission_id: int) -> ResponseReturnValue:
    actions.cancel(platform(), current_user(), submission_id)
    return flash_and_redirect(None, ".show", submission_id=submission_id)


@blueprint.post(f"{_ONE}/pick")
@login_required
@show_errors_on(show)
def pick(submission_id: int) -> ResponseReturnValue:
    actions.pick(platform(), current_user(), submission_id, is_picked=is_checked("picked"))
    return flash_and_redirect(None, ".show", submission_id=submission_id)
