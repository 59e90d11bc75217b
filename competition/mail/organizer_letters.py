"""The messages to organizers. Each is None if there is no longer anything to say."""

from datetime import timedelta

from sqlalchemy import select

from competition.mail.letter import Letter, Occasion
from competition.queue.waiting import competitions_without_worker
from competition.tables import Evaluation, Membership, Phase, Submission, User
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing

_MOST_LISTED = 20


def approval_asked(occasion: Occasion) -> Letter | None:
    waiting = select(User.email).join(Membership).order_by(Membership.id)
    emails = occasion.session.scalars(
        waiting.filter_by(competition_id=occasion.competition.id, is_approved=False, left_at=None)
    ).all()
    if not emails:
        return None
    text = f"These people await your approval: {listing(emails, _MOST_LISTED)}."
    return Letter("Registrations await approval", [text], occasion.page("organize/teams"))


def no_worker(occasion: Occasion) -> Letter | None:
    if occasion.competition.id not in competitions_without_worker(occasion.session):
        return None
    text = "Work is waiting, and no running worker can take it. It keeps its place in the queue."
    return Letter("Work is waiting for a worker", [text], occasion.page("organize/workers"))


def platform_fault(occasion: Occasion) -> Letter:
    recent = Evaluation.finished_at > occasion.notice.created_at - timedelta(minutes=1)
    submissions = occasion.session.scalars(
        select(Submission.id)
        .join(Evaluation)
        .join(Phase)
        .where(Phase.competition_id == occasion.competition.id, recent)
        .where(Evaluation.verdict == Verdict.PLATFORM_FAULT)
        .distinct()
        .order_by(Submission.id)
    ).all()
    text = (
        f"These submissions met a fault of the platform: {listing(submissions, _MOST_LISTED)}. "
        "It cost their teams nothing. Their pages show the cause, and can run them again."
    )
    return Letter("A fault of the platform", [text], occasion.page("organize/phases"))
