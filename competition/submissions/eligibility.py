"""A user's team in a competition, and whether it can upload to a phase."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from competition.access.roles import require_team, visible_phase
from competition.queue.heartbeats import live_fleet
from competition.queue.waiting import team_waiting_reason
from competition.specs.methods import Method
from competition.submissions.admission import rules_error, upload_error
from competition.tables import User
from competition.teams.membership import own_membership
from competition.teams.quota import Quota, quota_of
from competition.teams.rules import must_accept_rules
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class OwnTeam:
    """A team as its member sees it. Until they are approved, they see only its name."""

    id: int
    name: str
    is_approved: bool
    members: list[str]
    invitation: str | None
    disqualified: str | None
    method: Method
    must_accept_rules: bool


@dataclass(frozen=True)
class Eligibility(Quota):
    """A team's quota in a phase, and whether it can upload.

    `obstacle` says why it cannot upload anything new now, if it cannot. `waiting_reason` names a
    submission of its own that none of the running workers can take.
    """

    team: str
    obstacle: str | None
    worker_is_alive: bool
    accepted_frameworks: list[Framework]
    waiting_reason: str | None


def own_team(session: Session, user: User, slug: str) -> OwnTeam:
    membership = own_membership(session, user, slug)
    team = membership.team
    must_accept = must_accept_rules(team.competition, membership)
    if not membership.is_approved:
        return OwnTeam(team.id, team.name, False, [], None, None, Method(), must_accept)
    members = [
        member.user.name + ("" if member.is_approved else " (awaiting approval)")
        for member in team.members
    ]
    method = Method.merged(team.method)
    return OwnTeam(
        team.id, team.name, True, members, team.invitation, team.disqualified, method, must_accept
    )


def eligibility_in(
    session: Session, user: User, slug: str, phase_slug: str, now: datetime
) -> Eligibility:
    phase = visible_phase(session, user, slug, phase_slug)
    team = require_team(session, user, phase.competition)
    quota = quota_of(session, team, phase, now)
    error = upload_error(team, phase, quota, now) or rules_error(session, user, phase.competition)
    fleet = live_fleet(session)
    return Eligibility(
        **vars(quota),
        team=team.name,
        obstacle=str(error) if error else None,
        worker_is_alive=fleet.slots > 0,
        accepted_frameworks=phase.accepted_frameworks,
        waiting_reason=team_waiting_reason(session, fleet, phase, team.id),
    )
