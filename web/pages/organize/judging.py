"""Submissions as organizers see them: runs, re-runs, baselines and the finalists' code."""

from flask import Response
from flask.typing import ResponseReturnValue

from competition.access.roles import organized_phase
from competition.organizing import judging, review
from competition.organizing.runs import find_run, list_runs, runs_csv
from competition.results.reports import report_submission
from ingestion_program.contract.reading import read_upload
from web.context import current_user, db_session, platform
from web.pages import submissions
from web.pages.forms import (
    chosen_file,
    chosen_framework,
    flash_and_redirect,
    paging,
    parse,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.pages.organize.frame import PREFIX, render
from web.transfers import send

blueprint = signed_in_blueprint("judging")

_PHASE = f"{PREFIX}/phases/<slug:phase_slug>"
_SUBMISSION = "/submissions/<int:submission_id>"


@blueprint.get(f"{_PHASE}/review")
def finalists(slug: str, phase_slug: str) -> str:
    return render(
        "review.html",
        slug,
        phase=organized_phase(db_session(), current_user(), slug, phase_slug),
        finalists=review.finalists(db_session(), current_user(), slug, phase_slug),
        outdated=judging.list_outdated(db_session(), current_user(), slug, phase_slug),
        near_perfect=review.NEAR_PERFECT,
    )


@blueprint.post(f"{_PHASE}/review")
@show_errors_on(finalists)
def download_code(slug: str, phase_slug: str) -> Response:
    top = parse(review.Shortlist).top
    return send(review.download_finalists(platform(), current_user(), slug, phase_slug, top))


@blueprint.get(f"{_PHASE}/baseline")
def baseline(slug: str, phase_slug: str) -> str:
    return render(
        "baseline.html", slug, phase=organized_phase(db_session(), current_user(), slug, phase_slug)
    )


@blueprint.post(f"{_PHASE}/baseline")
@show_errors_on(baseline)
def enter_baseline(slug: str, phase_slug: str) -> ResponseReturnValue:
    file = chosen_file("a zip or a .py file")
    files = read_upload(file.stream, file.filename or "")
    entered = judging.enter_baseline(
        platform(), current_user(), slug, phase_slug, text("name"), files, chosen_framework()
    )
    return flash_and_redirect(None, "submissions.show", submission_id=entered)


@blueprint.get(f"{_SUBMISSION}/runs")
def runs(submission_id: int) -> str:
    report = report_submission(db_session(), current_user(), submission_id)
    found = paging().of_list(list_runs(db_session(), current_user(), submission_id))
    return render("runs.html", report.competition, report=report, runs=found)


@blueprint.get(f"{_SUBMISSION}/runs/<int:run_id>")
def run(submission_id: int, run_id: int) -> str:
    report = report_submission(db_session(), current_user(), submission_id)
    found = find_run(db_session(), current_user(), submission_id, run_id)
    return render("run.html", report.competition, report=report, run=found)


@blueprint.get(f"{_SUBMISSION}/values.csv")
def values(submission_id: int) -> Response:
    return send(runs_csv(db_session(), platform(), current_user(), submission_id))


@blueprint.post(f"{_SUBMISSION}/rerun")
@show_errors_on(submissions.show)
def rerun(submission_id: int) -> ResponseReturnValue:
    judging.rerun(platform(), current_user(), submission_id, text("reason"))
    return flash_and_redirect(None, "submissions.show", submission_id=submission_id)


@blueprint.post(f"{_SUBMISSION}/disqualify")
@show_errors_on(submissions.show)
def disqualify(submission_id: int) -> ResponseReturnValue:
    judging.disqualify(platform(), current_user(), submission_id, text("reason"))
    return flash_and_redirect(None, "submissions.show", submission_id=submission_id)


@blueprint.post(f"{_SUBMISSION}/reinstate")
@show_errors_on(submissions.show)
def reinstate(submission_id: int) -> ResponseReturnValue:
    judging.reinstate(platform(), current_user(), submission_id, text("reason"))
    return flash_and_redirect(None, "submissions.show", submission_id=submission_id)
