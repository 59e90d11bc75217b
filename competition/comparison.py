"""A phase's leaderboard against that of the phase before it: how much of each score held."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from competition.errors import NotFound
from competition.leaderboard import Entry, leaderboard
from competition.tables import Phase, User
from competition.visibility import sight_of


@dataclass(frozen=True)
class Shift:
    """A team's or a baseline's entry in both phases. Changes are from the scores as shown."""

    before: Entry
    after: Entry

    @property
    def team(self) -> str:
        return self.after.team

    @property
    def change(self) -> float:
        return round((self.after.score or 0) - (self.before.score or 0), 10)

    @property
    def percent_change(self) -> float | None:
        return 100 * self.change / self.before.score if self.before.score else None


@dataclass(frozen=True)
class Comparison:
    """`shifts` are in the order of the later phase, and there are none until both are published."""

    before: str
    after: str
    is_published: bool
    shifts: list[Shift]


def compare_phases(
    session: Session, viewer: User | None, phase: Phase, *, as_participant: bool = False
) -> Comparison:
    earlier = phase.predecessor
    if earlier is None:
        raise NotFound(f"No phase comes before {phase.title}.")
    sight = sight_of(session, viewer, phase, as_participant=as_participant)
    if not sight.sees_everything and (earlier.awaits_publication or phase.awaits_publication):
        return Comparison(earlier.slug, phase.slug, False, [])
    first, second = (
        leaderboard(session, viewer, each, as_participant=as_participant).rows
        for each in (earlier, phase)
    )
    before = {_entrant(row): row for row in first}
    shifts = [Shift(before[_entrant(row)], row) for row in second if _entrant(row) in before]
    return Comparison(earlier.slug, phase.slug, True, shifts)


def _entrant(row: Entry) -> tuple[str, bool]:
    """A baseline may have a team's name."""
    return row.team, row.rank is None
