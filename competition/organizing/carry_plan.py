"""Decides what a carry does with each team's entries, in a few queries for all teams."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from competition.queue.frameworks import framework_obstacle
from competition.statistics.publication import published_at
from competition.statistics.ranking import rankable_submissions
from competition.tables import Charge, Evaluation, Phase, Submission, Team
from competition.teams.quota import submissions_left
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

_Program = tuple[str, Framework]
"""The key under which two submissions count as the same program."""


class Action(StrEnum):
    """What a carry does with one entry."""

    CARRY = "carry"
    KEEP = "keep"  # It was carried earlier.
    WITHDRAW = "withdraw"  # It was carried earlier, and is no longer chosen.
    LEAVE = "leave"


@dataclass(frozen=True)
class Carry:
    """What a carry does with one entry. `obstacle` says why it is not carried now, if it is not.

    `carried_as` is the submission that an earlier carry made of it.
    """

    team: str
    submission_id: int
    name: str
    is_picked: bool
    obstacle: str | None
    framework: Framework
    action: Action
    carried_as: int | None


class _Entry(NamedTuple):
    """A submission to the earlier phase."""

    team_id: int
    id: int
    name: str
    is_picked: bool
    is_step: bool | None
    digest: str
    framework: Framework

    @property
    def program(self) -> _Program:
        return self.digest, self.framework


class _Copy(NamedTuple):
    """What an earlier carry made of an entry."""

    id: int
    charge: Charge
    disqualified: str | None
    entry: _Entry


def plan_carry(session: Session, source: Phase, target: Phase, now: datetime) -> list[Carry]:
    """Decide on each team's entries. For a published target, only on teams with missed uploads."""
    before = (published_at(session, target) or now) if target.is_finished else None
    by_team, copies = _best_first(session, source, before), _copies(session, target)
    teams = list(dict.fromkeys([*by_team, *copies]))
    if target.is_finished:
        missed = {each.team_id for each in missed_uploads(session, source, target)}
        teams = [team for team in teams if team in missed]
    planner = _Planner(session, target)
    return [each for team in teams for each in planner.plan(team, by_team[team], copies[team])]


def missed_uploads(session: Session, source: Phase, target: Phase) -> Sequence[Submission]:
    """The uploads that arrived before the target was published, and were admitted too late."""
    publication = published_at(session, target)
    if publication is None or target.carried_through is None:
        return []
    return session.scalars(
        select(Submission)
        .join(Team)
        .where(Submission.phase_id == source.id, Submission.id > target.carried_through)
        .where(Submission.submitted_at < publication, Team.disqualified.is_(None))
    ).all()


class _Planner:
    def __init__(self, session: Session, target: Phase) -> None:
        teams = select(Team.id, Team.name).filter_by(competition_id=target.competition_id)
        self._names = dict(session.execute(teams).all())
        self._left = submissions_left(session, target)
        self._obstacles = {each: framework_obstacle(target, each) for each in Framework}
        standing = (
            select(Submission.team_id, Submission.digest, Submission.framework)
            .join(Evaluation)
            .where(Submission.phase_id == target.id, Evaluation.is_official)
            .where(Evaluation.verdict.is_(None) | (Evaluation.verdict == Verdict.OK))
        )
        self._standing = set(map(tuple, session.execute(standing)))

    def plan(self, team_id: int, best_first: list[_Entry], copies: list[_Copy]) -> Iterator[Carry]:
        unclaimed = {copy.entry.program: copy for copy in copies}
        quota_left, is_replacing = self._left.get(team_id), False
        if quota_left is not None:
            quota_left += sum(copy.charge is not Charge.FREE for copy in unclaimed.values())
        for entry in self._chosen(best_first, set(unclaimed)):
            copy = unclaimed.get(entry.program)
            costs = copy is None or copy.charge is not Charge.FREE
            if copy is None and (obstacle := self._obstacles[entry.framework]):
                yield self._row(entry, Action.LEAVE, obstacle)
            elif copy is None and (team_id, *entry.program) in self._standing:
                yield self._row(entry, Action.LEAVE, "The team has uploaded the same files there.")
            elif costs and quota_left == 0:
                if copy is None:
                    yield self._row(entry, Action.LEAVE, "The team has no submission left there.")
            else:
                if quota_left:  # A refunded copy keeps its place, as it may yet run again.
                    quota_left -= 1
                if copy:
                    del unclaimed[entry.program]
                    yield self._row(
                        copy.entry, Action.KEEP, "It has been carried already.", copy.id
                    )
                else:
                    is_replacing = True
                    yield self._row(entry, Action.CARRY, None)
        for copy in unclaimed.values():
            if is_replacing or not copy.disqualified:  # Or it stays, to be reinstated.
                why = "It was carried earlier, and is now withdrawn."
                yield self._row(copy.entry, Action.WITHDRAW, why, copy.id)

    def _chosen(self, best_first: list[_Entry], carried: set[_Program]) -> list[_Entry]:
        """The picks, or else the best. If the target takes none, also the best that it does."""

        def can_go(entry: _Entry) -> bool:
            return not self._obstacles[entry.framework] or entry.program in carried

        wanted = [entry for entry in best_first if entry.is_picked] or best_first[:1]
        return wanted if any(map(can_go, wanted)) else wanted + [*filter(can_go, best_first)][:1]

    def _row(
        self, entry: _Entry, action: Action, obstacle: str | None, copy_id: int | None = None
    ) -> Carry:
        about = (entry.id, entry.name, entry.is_picked, obstacle, entry.framework)
        return Carry(self._names[entry.team_id], *about, action, copy_id)


def _copies(session: Session, target: Phase) -> dict[int, list[_Copy]]:
    """By team, what was carried into the phase and is still in it."""
    has_left = Evaluation.is_official & (Evaluation.is_unsupported | Evaluation.is_withdrawn)
    original, copies = aliased(Submission), defaultdict(list)
    for key, charge, disqualified, *columns in session.execute(
        select(Submission.id, Submission.charge, Submission.disqualified)
        .add_columns(*(getattr(original, name) for name in _Entry._fields))
        .select_from(Submission)
        .join(Submission.team)
        .join(original, original.id == Submission.carried_from_id)
        .where(Submission.phase_id == target.id)
        .where(Team.disqualified.is_(None), ~Submission.evaluations.any(has_left))
        .order_by(Submission.id)
    ):
        entry = _Entry._make(columns)
        copies[entry.team_id].append(_Copy(key, charge, disqualified, entry))
    return copies


def _best_first(
    session: Session, source: Phase, before: datetime | None
) -> dict[int, list[_Entry]]:
    """By team, the scored submissions, in an order that reveals nothing that teams do not know.

    On a Ladder that is the steps, best first, and then the other picks, the newest first.
    """
    columns = (getattr(Submission, name) for name in _Entry._fields)
    query = rankable_submissions(source).with_only_columns(*columns, maintain_column_froms=True)
    if before:
        query = query.where(Submission.submitted_at < before)
    scored = list(map(_Entry._make, session.execute(query.where(Submission.team_id.is_not(None)))))
    if source.keeps_steps:
        picks = [entry for entry in scored if entry.is_picked and not entry.is_step]
        scored = [entry for entry in scored if entry.is_step] + sorted(picks, key=lambda e: -e.id)
    by_team = defaultdict(list)
    for entry in scored:
        by_team[entry.team_id].append(entry)
    return by_team
