"""Teams as organizers see them."""

from datetime import datetime

from flask import Response
from pydantic import BaseModel

from api_models.base import ResponseModel
from competition import tables
from competition.base.paging import Paged, Paging
from competition.organizing import entrants
from competition.specs.competition import GrantSettings
from web.api.routing import COMPETITION, PublicReason, Routes, caller
from web.context import db_session, platform
from web.transfers import send

routes = Routes("entrants")

_TEAM = f"{COMPETITION}/teams/<int:team_id>"
_MEMBER = f"{COMPETITION}/members/<int:member_id>"


class Person(ResponseModel):
    name: str
    email: str
    is_confirmed: bool


class Member(ResponseModel):
    id: int
    user: Person
    is_approved: bool
    joined_at: datetime
    left_at: datetime | None


class Grant(ResponseModel):
    phase_slug: str
    extra_submissions: int
    closes_at: datetime | None


class Entrant(ResponseModel):
    id: int
    name: str
    disqualified: str | None
    members: list[Member]
    former_members: list[Member]
    grants: list[Grant]


class Reason(BaseModel):
    reason: str


@routes.get(f"{COMPETITION}/teams", lists=Entrant)
def list_teams(slug: str, paging: Paging) -> Paged[tables.Team]:
    """List the teams, those that await an approval first."""
    return entrants.list_teams(db_session(), caller(), slug, paging)


@routes.get(f"{COMPETITION}/participants.csv", sends="text/csv")
def participants(slug: str) -> Response:
    """Download the list of participants."""
    return send(entrants.participants_csv(db_session(), platform(), caller(), slug))


@routes.post(f"{_MEMBER}/approve")
def approve(slug: str, member_id: int) -> None:
    """Approve a registration."""
    entrants.approve_member(platform(), caller(), slug, member_id)


@routes.delete(_MEMBER)
def remove(slug: str, member_id: int) -> None:
    """Decline a registration, or take a person out of their team."""
    entrants.remove_member(platform(), caller(), slug, member_id)


@routes.put(f"{_TEAM}/grants/<slug:phase_slug>", takes=GrantSettings)
def grant(slug: str, team_id: int, phase_slug: str, body: GrantSettings) -> None:
    """Set a team's extra submissions and its own deadline in a phase."""
    entrants.grant(platform(), caller(), slug, team_id, phase_slug, body)


@routes.put(f"{_TEAM}/disqualification", takes=Reason)
def disqualify(slug: str, team_id: int, body: Reason) -> None:
    """Disqualify a team. Where that revises a published ranking, the reason is public."""
    entrants.disqualify_team(platform(), caller(), slug, team_id, body.reason)


@routes.delete(f"{_TEAM}/disqualification", query=PublicReason)
def reinstate(slug: str, team_id: int, query: PublicReason) -> None:
    """Reinstate a team."""
    entrants.reinstate_team(platform(), caller(), slug, team_id, query.reason)
