"""Submissions as organizers see them."""

from flask import Response

from api_models.base import ResponseModel
from api_models.leaderboards import Entry
from api_models.submissions import Submission
from competition.base.paging import Paged, Paging
from competition.organizing import judging, review, runs
from competition.organizing.identical import IdenticalProgram, identical_programs
from competition.results.reports import Report
from competition.specs.methods import MethodDetail
from ingestion_program.contract.reading import read_upload
from web.api.routing import COMPETITION, PHASE, SUBMISSION, PublicReason, Reason, Routes, caller
from web.api.submissions import NamedFile, report
from web.context import db_session, platform
from web.transfers import send

routes = Routes("judging")


class Finalist(Entry):
    is_near_perfect: bool
    authors: list[review.Author]
    same_program_as: list[str]
    missing_details: list[MethodDetail]


class Outdated(ResponseModel):
    submissions: list[int]


@routes.post(f"{PHASE}/baselines", takes=NamedFile, gives=Submission, status=201)
def enter_baseline(slug: str, phase_slug: str, body: NamedFile) -> Report:
    """Enter a baseline, which is shown but takes no rank."""
    files = read_upload(body.file.stream, body.file.filename or "")
    entered = judging.enter_baseline(
        platform(), caller(), slug, phase_slug, body.name, files, body.framework
    )
    return report(entered)


@routes.get(f"{PHASE}/finalists", lists=Finalist)
def list_finalists(slug: str, phase_slug: str, paging: Paging) -> Paged[review.Finalist]:
    """List each team's best entry, with near-perfect scores flagged."""
    return paging.of_list(review.finalists(db_session(), caller(), slug, phase_slug))


@routes.post(f"{PHASE}/finalists", takes=review.Shortlist, sends="application/zip")
def download_code(slug: str, phase_slug: str, body: review.Shortlist) -> Response:
    """Download the code of the first teams. This is logged."""
    return send(review.download_finalists(platform(), caller(), slug, phase_slug, body.top))


@routes.get(f"{COMPETITION}/identical-programs", lists=IdenticalProgram)
def list_identical(slug: str, paging: Paging) -> Paged[IdenticalProgram]:
    """List the programs that several teams have sent, ignoring comments and layout."""
    return paging.of_list(identical_programs(db_session(), caller(), slug))


@routes.get(f"{PHASE}/outdated", gives=Outdated)
def list_outdated(slug: str, phase_slug: str) -> dict[str, object]:
    """List the outdated results and platform faults that are not running again."""
    return {"submissions": judging.list_outdated(db_session(), caller(), slug, phase_slug)}


@routes.post(f"{PHASE}/outdated/rerun", query=PublicReason, gives=Outdated)
def rerun_outdated(slug: str, phase_slug: str, query: PublicReason) -> dict[str, object]:
    """Run them all again."""
    again = judging.rerun_outdated(platform(), caller(), slug, phase_slug, query.reason)
    return {"submissions": again}


@routes.get(f"{SUBMISSION}/runs", lists=runs.Run)
def list_runs(submission_id: int, paging: Paging) -> Paged[runs.Run]:
    """List a submission's runs, one for each model."""
    return paging.of_list(runs.list_runs(db_session(), caller(), submission_id))


@routes.get(f"{SUBMISSION}/runs/<int:run_id>", gives=runs.LoggedRun)
def get_run(submission_id: int, run_id: int) -> runs.LoggedRun:
    """Read a run with its log."""
    return runs.find_run(db_session(), caller(), submission_id, run_id)


@routes.get(f"{SUBMISSION}/values.csv", sends="text/csv")
def values(submission_id: int) -> Response:
    """Download the list of runs."""
    return send(runs.runs_csv(db_session(), platform(), caller(), submission_id))


@routes.post(f"{SUBMISSION}/rerun", query=PublicReason, gives=Submission)
def rerun(submission_id: int, query: PublicReason) -> Report:
    """Run it again. It keeps its time, and costs no quota."""
    judging.rerun(platform(), caller(), submission_id, query.reason)
    return report(submission_id)


@routes.put(f"{SUBMISSION}/disqualification", takes=Reason, gives=Submission)
def disqualify(submission_id: int, body: Reason) -> Report:
    """Disqualify a submission. In a published phase the reason is public."""
    judging.disqualify(platform(), caller(), submission_id, body.reason)
    return report(submission_id)


@routes.delete(f"{SUBMISSION}/disqualification", query=PublicReason, gives=Submission)
def reinstate(submission_id: int, query: PublicReason) -> Report:
    """Reinstate a submission."""
    judging.reinstate(platform(), caller(), submission_id, query.reason)
    return report(submission_id)
