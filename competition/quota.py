"""How many submissions a team has left. A day is a UTC calendar day."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.tables import Charge, Phase, Submission, Team


@dataclass(frozen=True)
class Quota:
    """`None` is no limit."""

    left: int | None
    left_today: int | None
    renews_at: datetime


def quota_of(session: Session, team: Team, phase: Phase, now: datetime) -> Quota:
    today = datetime.combine(now.astimezone(UTC), time.min, UTC)
    tomorrow = today + timedelta(days=1)
    is_today = (Submission.submitted_at >= today) & (Submission.submitted_at < tomorrow)
    used, used_today = session.execute(
        select(func.count(), func.count().filter(is_today)).where(
            Submission.phase_id == phase.id,
            Submission.team_id == team.id,
            Submission.charge != Charge.FREE,
        )
    ).one()
    return Quota(
        left=_left(phase.max_submissions, used),
        left_today=_left(phase.max_submissions_per_day, used_today),
        renews_at=tomorrow,
    )


def _left(limit: int | None, used: int) -> int | None:
    return None if limit is None else max(limit - used, 0)
