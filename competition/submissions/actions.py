"""What a team may do with a submission after uploading it."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, record_download
from competition.access.visibility import Visibility, open_submission
from competition.base.download import Download
from competition.base.errors import Conflict, NotAllowed
from competition.base.text import clean_name
from competition.infrastructure.database import database_now, lock, lock_shared
from competition.infrastructure.platform import Platform
from competition.infrastructure.stored_downloads import stored_file
from competition.queue.frameworks import require_accepted
from competition.queue.scheduling import schedule_ready
from competition.queue.stages import finish, unfinished_evaluation
from competition.specs.methods import Method
from competition.statistics.publication import publish_due_revisions
from competition.tables import Competition, Phase, Submission, Team, User
from competition.teams.methods import set_method
from competition.teams.quota import deadline_of
from ingestion_program.contract.verdicts import Verdict


def download(platform: Platform, user: User, submission_id: int) -> Download:
    """A submission's zip. An organizer's download is logged."""
    with platform.reading() as session:
        submission, visibility = open_submission(session, user, submission_id)
        competition = submission.phase.competition
    if visibility.sees_everything:
        action = f"Downloaded the code of submission {submission_id}."
        record_download(platform, user, competition, action)
    return stored_file(platform, f"submission-{submission_id}.zip", submission.digest)


def rename(platform: Platform, user: User, submission_id: int, name: str) -> None:
    with platform.writing() as session:
        submission, visibility = open_submission(session, user, submission_id)
        name = clean_name(name, "A submission's name")
        _log_if_organizer(
            session, user, visibility, submission, f"Renamed submission {submission_id} to {name}."
        )
        submission.name = name


def describe(platform: Platform, user: User, submission_id: int, method: Method) -> None:
    """Replace what the submission says of its method, apart from what it inherits."""
    with platform.writing() as session:
        submission, visibility = open_submission(session, user, submission_id)
        transaction = AuditedTransaction(session, user, submission.phase.competition)
        is_own = submission.team_id is None or visibility.is_own(submission.team_id)
        set_method(transaction, submission, method, is_own=is_own)


def cancel(platform: Platform, user: User, submission_id: int) -> None:
    """Cancel a submission's unfinished evaluation. Only organizers may cancel a re-run.

    Its slots notice within a second that their leases are gone.
    """
    with platform.writing() as session:
        submission, visibility = open_submission(session, user, submission_id)
        lock_shared(session, Competition, submission.phase.competition_id)
        evaluation = unfinished_evaluation(session, submission)
        if evaluation is None or not (evaluation.is_official or visibility.sees_everything):
            raise Conflict(f"Submission {submission_id} has already finished.")
        finish(session, evaluation, Verdict.CANCELLED)
        _log_if_organizer(
            session, user, visibility, submission, f"Cancelled submission {submission_id}."
        )
    schedule_ready(platform)
    publish_due_revisions(platform)


def pick(platform: Platform, user: User, submission_id: int, *, is_picked: bool) -> None:
    """Choose a submission to be carried into the next phase, or take that choice back."""
    with platform.writing() as session:
        submission, visibility = open_submission(session, user, submission_id)
        if submission.team_id is None or not visibility.is_own(submission.team_id):
            raise NotAllowed("Only its team may pick a submission.")
        lock_shared(session, Competition, submission.phase.competition_id)
        team = lock(session, Team, submission.team_id)
        if is_picked != submission.is_picked:
            _require_not_carried(session, team, submission.phase)
        if is_picked and not submission.is_picked:
            _require_pickable(session, submission)
        submission.is_picked = is_picked


def _require_not_carried(session: Session, team: Team, phase: Phase) -> None:
    """Raise if the team's uploads have closed and its entries have been carried.

    Otherwise it could pick by the next phase's scores, and have that pick carried.
    """
    successor, now = phase.successor, database_now(session)
    closes_at = deadline_of(session, team, phase)
    may_upload = (
        phase.takes_uploads and not phase.is_finished and not (closes_at and closes_at <= now)
    )
    if successor is None or may_upload:
        return
    carried = select(Submission.id).where(Submission.carried_from_id.is_not(None))
    if session.scalar(carried.filter_by(phase_id=successor.id, team_id=team.id).limit(1)):
        raise Conflict(f"Your team's entries have been carried into {successor.title}.")


def _require_pickable(session: Session, submission: Submission) -> None:
    successor = submission.phase.successor
    if successor is None:
        raise Conflict(f"No phase follows {submission.phase.title}.")
    if submission.official.verdict is not Verdict.OK or submission.disqualified:
        raise Conflict("Only a submission that has a score can be picked.")
    require_accepted(successor, submission.framework)
    picked = session.execute(
        select(func.count(Submission.id)).filter_by(
            phase_id=submission.phase_id,
            team_id=submission.team_id,
            is_picked=True,
            disqualified=None,
        )
    ).scalar_one()
    if successor.max_submissions and picked >= successor.max_submissions:
        raise Conflict(
            f"{successor.title} takes {successor.max_submissions} from a team. "
            "Take back another pick first."
        )


def _log_if_organizer(
    session: Session, user: User, visibility: Visibility, submission: Submission, action: str
) -> None:
    if visibility.sees_everything:
        AuditedTransaction(session, user, submission.phase.competition).record(action)
