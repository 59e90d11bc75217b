"""Finds competitions and phases by slug, with no check of access. `roles` adds the checks."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.base.errors import NotFound
from competition.tables import Competition, Phase
from tasks_data.base.errors import listing


def all_competitions(session: Session) -> Sequence[Competition]:
    """Every competition, drafts included, the newest first."""
    return session.scalars(
        select(Competition).options(selectinload(Competition.phases)).order_by(-Competition.id)
    ).all()


def find_competition(session: Session, slug: str) -> Competition:
    competition = session.scalar(select(Competition).filter_by(slug=slug))
    if competition is None:
        raise NotFound(f"There is no competition {slug}.")
    return competition


def phase_of(competition: Competition, slug: str) -> Phase:
    phases = {phase.slug: phase for phase in competition.phases}
    if slug not in phases:
        raise NotFound(f"There is no phase {slug}. The phases are {listing(phases)}.")
    return phases[slug]


def current_phase(competition: Competition, now: datetime) -> Phase | None:
    """The first phase that is open for uploads, or else the last that was, or else the first."""
    opened = [phase for phase in competition.phases if phase.has_opened(now)]
    still_open = [phase for phase in opened if phase.is_open(now)]
    return next(reversed(still_open[:1] or opened or competition.phases[:1]), None)
