"""Competitions and phases, by the slugs in their addresses."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.errors import NotFound
from competition.tables import Competition, Phase


def all_competitions(session: Session) -> Sequence[Competition]:
    """The newest first."""
    return session.scalars(
        select(Competition).options(selectinload(Competition.phases)).order_by(-Competition.id)
    ).all()


def find_competition(session: Session, slug: str) -> Competition:
    competition = session.scalar(select(Competition).filter_by(slug=slug))
    if competition is None:
        raise NotFound(f"There is no competition {slug}.")
    return competition


def find_phase(session: Session, competition_slug: str, slug: str) -> Phase:
    phases = {phase.slug: phase for phase in find_competition(session, competition_slug).phases}
    if slug not in phases:
        raise NotFound(f"There is no phase {slug}. The phases are {', '.join(phases)}.")
    return phases[slug]


def current_phase(competition: Competition, now: datetime) -> Phase:
    """The last phase that is open, or else the last that was, or else the first."""
    opened = [phase for phase in competition.phases if phase.has_opened(now)]
    still_open = [phase for phase in opened if not phase.has_closed(now)]
    return (still_open or opened or competition.phases[:1])[-1]
