"""Closes a phase, and checks that it is over: nobody can upload, and every score is final."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.audit import audited_transaction
from competition.access.lookup import phase_of
from competition.base.errors import Conflict
from competition.base.text import format_utc
from competition.infrastructure.platform import Platform
from competition.statistics.outdated import (
    blocking_submissions,
    count_unfinished,
    reference_obstacle,
)
from competition.tables import Event, Grant, Phase, Team, User
from tasks_data.base.errors import listing


def close_phase(platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime) -> None:
    """End its uploads now, and those of the teams that have later deadlines. Safe to repeat."""
    with audited_transaction(platform, actor, slug) as transaction:
        phase = phase_of(transaction.competition, phase_slug)
        if uploads_obstacle(transaction.session, phase, now) is None:
            return
        if now <= phase.opens_at:
            raise Conflict(f"{phase.title} has not opened. Change its times instead.")
        if not phase.has_closed(now):
            transaction.update(phase, f"the phase {phase.title}", closes_at=now)
        transaction.tell(Event.DEADLINE_MOVED, phase.id)
        extended = select(Grant, Team.name).join(Team).where(Grant.phase_id == phase.id)
        for grant, team in transaction.session.execute(extended.where(Grant.closes_at > now)).all():
            transaction.update_grant(grant, team, phase, closes_at=now)


def uploads_obstacle(session: Session, phase: Phase, now: datetime) -> str | None:
    """Why the phase can still get uploads, now or later, or None."""
    if phase.is_finished or not phase.takes_uploads:
        return None
    if not phase.has_closed(now):
        return f"{phase.title} has not closed. Wait, or close it now."
    latest = session.scalar(select(func.max(Grant.closes_at)).filter_by(phase_id=phase.id))
    if latest and now < latest:
        return (
            f"A team may upload to {phase.title} until {format_utc(latest)}. Wait, or close it now."
        )
    return None


def scores_obstacle(session: Session, phase: Phase) -> str | None:
    """Why the phase's scores are not final, or None."""
    if obstacle := reference_obstacle(phase):
        return obstacle
    # Counted first, as a run that ends meanwhile may leave an outdated score behind.
    unfinished = count_unfinished(session, phase)
    if outdated := blocking_submissions(session, phase):
        return (
            f"These submissions to {phase.title} have outdated results, from other tasks or "
            f"another runtime, or met a fault of the platform: {listing(outdated, most=50)}. "
            "Run them all again first, or disqualify any that cannot be run."
        )
    if unfinished:
        return f"{unfinished} of the runs in {phase.title} are unfinished. Wait, or cancel them."
    return None


def require_over(session: Session, phase: Phase, now: datetime) -> None:
    obstacles = (uploads_obstacle(session, phase, now), scores_obstacle(session, phase))
    if any(obstacles):
        raise Conflict("\n".join(filter(None, obstacles)))
