"""Finds competitions and phases by slug, with no check of access. `roles` adds the checks."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload, selectinload
from sqlalchemy.orm.attributes import set_committed_value

from competition.base.errors import NotFound
from competition.tables import Competition, Phase, Task
from tasks_data.base.errors import listing

_BY_SLUG = select(Competition).where(Competition.slug == bindparam("slug"))
_TASKS = (
    select(Task)
    .where(Task.competition_id == bindparam("competition_id"))
    .options(joinedload(Task.versions))
    .order_by(Task.name)
)


def all_competitions(session: Session) -> Sequence[Competition]:
    """Every competition, drafts included, the newest first."""
    return session.scalars(
        select(Competition).options(selectinload(Competition.phases)).order_by(-Competition.id)
    ).all()


def find_competition(session: Session, slug: str) -> Competition:
    competition = session.scalar(_BY_SLUG, {"slug": slug})
    if competition is None:
        raise NotFound(f"There is no competition {slug}.")
    return competition


def phase_of(competition: Competition, slug: str) -> Phase:
    phases = {phase.slug: phase for phase in competition.phases}
    if slug not in phases:
        raise NotFound(f"There is no phase {slug}. The phases are {listing(phases)}.")
    return phases[slug]


def load_tasks(session: Session, phase: Phase) -> None:
    """Load its tasks and its competition's, with their versions, in one query instead of four."""
    tasks = session.scalars(_TASKS, {"competition_id": phase.competition_id}).unique().all()
    set_committed_value(phase.competition, "tasks", tasks)
    set_committed_value(phase, "tasks", [task for task in tasks if task.phase_id == phase.id])


def current_phase(competition: Competition, now: datetime) -> Phase | None:
    """The first phase that is open for uploads, or else the last that was, or else the first."""
    opened = [phase for phase in competition.phases if phase.has_opened(now)]
    still_open = [phase for phase in opened if phase.is_open(now)]
    return next(reversed(still_open[:1] or opened or competition.phases[:1]), None)
