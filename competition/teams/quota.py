"""What a team has left to spend in a phase, and until when. A day is a UTC calendar day."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import ColumnElement, Integer, bindparam, exists, func, select, union, union_all
from sqlalchemy.orm import Session, aliased

from competition.tables import (
    Charge,
    Evaluation,
    Grant,
    InheritedCharge,
    Membership,
    Phase,
    Priority,
    Submission,
    Team,
)
from ingestion_program.contract.verdicts import Verdict

_SIBLING = aliased(Evaluation)
USES_SLOT_HOURS = (
    (Evaluation.priority != Priority.BACKGROUND)
    & Evaluation.verdict.is_distinct_from(Verdict.PLATFORM_FAULT)
    & ~(Evaluation.runtime_differs & Evaluation.verdict.is_not_distinct_from(Verdict.CANCELLED))
    & ~exists()
    .where(_SIBLING.submission_id == Evaluation.submission_id)
    .where(_SIBLING.is_unsupported | _SIBLING.is_withdrawn)
    .correlate(Evaluation)
)
"""The condition that an evaluation counts against a team's slot hours.

These do not: re-runs, platform faults, runs that a change of runtime cut short, and submissions
that were cancelled as unsupported by a task or withdrawn by a later carry.
"""

_TEAM_ID, _PHASE_ID = bindparam("team_id", type_=Integer), bindparam("phase_id", type_=Integer)
_GRANT = select(Grant).filter_by(team_id=_TEAM_ID, phase_id=_PHASE_ID)
_CHARGES = select(Submission.submitted_at).where(Submission.charge != Charge.FREE)
# With an OR, or without the `+ 0`, the database would walk all of the phase's submissions.
_CHARGED = union_all(
    _CHARGES.where(Submission.phase_id == _PHASE_ID, Submission.team_id == _TEAM_ID),
    _CHARGES.join(InheritedCharge)
    .where(InheritedCharge.team_id == _TEAM_ID, Submission.team_id != _TEAM_ID)
    .where(Submission.phase_id + 0 == _PHASE_ID),
)


@dataclass(frozen=True)
class Quota:
    """What a team has left in a phase. `None` is no limit, and `closes_at` is its own deadline.

    It does not say how many slot hours are left, because the duration of a sealed run is secret.
    """

    left: int | None
    left_today: int | None
    renews_at: datetime
    closes_at: datetime | None
    is_out_of_slot_hours: bool = field(default=False, kw_only=True)


def quota_of(session: Session, team: Team, phase: Phase, now: datetime) -> Quota:
    """A team's quota in a phase at the time `now`.

    A granted submission raises the total by one, and may exceed the limit of any one day.
    """
    ids = {"team_id": team.id, "phase_id": phase.id}
    grant = session.scalar(_GRANT, ids)
    extra = grant.extra_submissions if grant else 0
    by_day = Counter(instant.date() for instant in session.scalars(_CHARGED, ids).all())
    today = now.astimezone(UTC).date()
    left = left_today = None
    if phase.max_submissions:
        left = max(phase.max_submissions + extra - by_day.total(), 0)
    if daily := phase.max_submissions_per_day:
        spare = extra - sum(max(used - daily, 0) for used in by_day.values())
        left_today = max(daily - by_day[today], 0) + max(spare, 0)
    return Quota(
        left,
        left_today,
        datetime.combine(today + timedelta(days=1), time.min, UTC),
        _deadline(phase, grant),
        is_out_of_slot_hours=slot_hours_left(session, team.id, phase) == 0,
    )


def deadline_of(session: Session, team: Team, phase: Phase) -> datetime | None:
    """The `closes_at` of the team's quota, without counting its submissions."""
    return _deadline(phase, session.scalar(_GRANT, {"team_id": team.id, "phase_id": phase.id}))


def _deadline(phase: Phase, grant: Grant | None) -> datetime | None:
    if phase.closes_at and grant and grant.closes_at:
        return max(phase.closes_at, grant.closes_at)
    return phase.closes_at


def submissions_left(session: Session, phase: Phase) -> dict[int, int]:
    """`Quota.left` for all of the competition's teams, by id. Empty if there is no such limit."""
    if not phase.max_submissions:
        return {}
    is_charged = (Submission.phase_id == phase.id) & (Submission.charge != Charge.FREE)
    own = select(Submission.team_id, Submission.id).where(is_charged)
    inherited = select(InheritedCharge.team_id, Submission.id).join(Submission).where(is_charged)
    used = Counter(session.scalars(union(own, inherited)))
    grants = select(Grant.team_id, Grant.extra_submissions).filter_by(phase_id=phase.id)
    extra = dict(session.execute(grants).all())
    teams = session.scalars(select(Team.id).filter_by(competition_id=phase.competition_id))
    return {key: max(phase.max_submissions + extra.get(key, 0) - used[key], 0) for key in teams}


def describe_limits(phase: Phase) -> str:
    """A phase's quotas in words, such as "3 in all and 5 a day"."""
    limits = {"in all": phase.max_submissions, "a day": phase.max_submissions_per_day}
    return " and ".join(f"{n} {span}" for span, n in limits.items() if n) or "unlimited"


def slot_hours_left(session: Session, team_id: int, phase: Phase) -> float | None:
    if phase.max_slot_hours is None:
        return None
    seconds = session.scalar(
        select(func.sum(Evaluation.slot_seconds))
        .join(Submission)
        .where(Submission.phase_id == phase.id, _counts_for(team_id), USES_SLOT_HOURS)
    )
    return max(phase.max_slot_hours - (seconds or 0) / 3600, 0)


def inherit_charges(session: Session, newcomer: Membership) -> None:
    """Charge a member's new team for what counted against their earlier teams before they left."""
    earlier = select(Membership).where(
        Membership.competition_id == newcomer.competition_id,
        Membership.user_id == newcomer.user_id,
        Membership.left_at.is_not(None),
        Membership.is_approved,
    )
    for former in session.scalars(earlier).all():
        inherited = select(Submission.id).where(
            _counts_for(former.team_id),
            Submission.submitted_at <= former.left_at,
            ~_counts_for(newcomer.team_id),
        )
        session.add_all(
            InheritedCharge(team_id=newcomer.team_id, submission_id=submission_id)
            for submission_id in session.scalars(inherited).all()
        )


def _counts_for(team_id: int) -> ColumnElement[bool]:
    """The condition that a submission counts against this team: its own, or an inherited one."""
    inherited = select(InheritedCharge.submission_id).filter_by(team_id=team_id)
    return (Submission.team_id == team_id) | Submission.id.in_(inherited)
