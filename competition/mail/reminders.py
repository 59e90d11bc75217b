"""Adds the notices that time causes: a deadline is near, or work has waited with no worker."""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.infrastructure.database import lock
from competition.infrastructure.platform import Platform
from competition.queue.waiting import competitions_without_worker
from competition.tables import Competition, Event, Grant, Notice, Phase

DEADLINE_WARNING = timedelta(hours=24)
NO_WORKER_AFTER = timedelta(minutes=5)
"""Long enough for a worker to restart."""
NO_WORKER_PAUSE = timedelta(hours=24)


class Reminders:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._waiting_since: dict[int, datetime] = {}

    def add_due(self, now: datetime) -> None:
        with self._platform.reading() as session:
            deadlines = _near_deadlines(session, now)
            waiting = competitions_without_worker(session)
        for competition_id, phase_id, closes in deadlines:
            since = closes - 2 * DEADLINE_WARNING
            self._add_once(
                Event.DEADLINE_NEAR, competition_id, phase_id, since, closes=closes.isoformat()
            )
        self._waiting_since = {key: self._waiting_since.get(key, now) for key in waiting}
        for competition_id, since in self._waiting_since.items():
            if now - since >= NO_WORKER_AFTER:
                self._add_once(Event.NO_WORKER, competition_id, None, now - NO_WORKER_PAUSE)

    def _add_once(
        self,
        event: Event,
        competition_id: int,
        subject_id: int | None,
        since: datetime,
        **details: str,
    ) -> None:
        """Add a notice, unless the same has been added since that time."""
        identity = {"event": event, "competition_id": competition_id, "subject_id": subject_id}
        alike = select(Notice.details).filter_by(**identity).where(Notice.created_at > since)
        with self._platform.reading() as session:
            if details in session.scalars(alike).all():
                return
        with self._platform.writing() as session:
            lock(session, Competition, competition_id)
            if details not in session.scalars(alike).all():
                session.add(Notice(**identity, details=details))


def _near_deadlines(session: Session, now: datetime) -> set[tuple[int, int, datetime]]:
    """Phases' own deadlines and those of single teams, with the competition and the phase."""
    of_phases = select(Phase.competition_id, Phase.id, Phase.closes_at)
    of_teams = select(Phase.competition_id, Phase.id, Grant.closes_at).join_from(Phase, Grant)
    is_open = Phase.takes_uploads & ~Phase.is_published & (Phase.opens_at <= now)
    return {
        (competition_id, phase_id, closes)
        for query, column in ((of_phases, Phase.closes_at), (of_teams, Grant.closes_at))
        for competition_id, phase_id, closes in session.execute(
            query.where(is_open, column.between(now, now + DEADLINE_WARNING))
        )
        if closes
    }
