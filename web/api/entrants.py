"""Teams as organizers see them."""

from datetime import datetime

from flask import Response

from api_models.base import ResponseModel
from competition import tables
from competition.base.paging import Paged, Paging
from competition.organizing import entrants, spreadsheets
from competition.organizing.entrants import Approval
from competition.specs.competition import GrantSettings
from competition.specs.methods import Method
from web.api.routing import COMPETITION, NewName, PublicReason, Reason, Routes, caller, page_of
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
    rules_version: int
    rules_accepted_at: datetime | None


class Grant(ResponseModel):
    phase_slug: str
    extra_submissions: int
    closes_at: datetime | None


class TeamName(ResponseModel):
    id: int
    name: str


class TeamGrant(Grant):
    team: TeamName


class Entrant(ResponseModel):
    id: int
    name: str
    disqualified: str | None
    members: list[Member]
    former_members: list[Member]
    grants: list[Grant]


@routes.get(f"{COMPETITION}/teams", query=entrants.TeamQuery, gives=page_of(Entrant))
def list_teams(slug: str, query: entrants.TeamQuery) -> Paged[tables.Team]:
    """List or search the teams, those that await an approval first."""
    return entrants.list_teams(db_session(), caller(), slug, query)


@routes.put(_TEAM, takes=NewName)
def rename(slug: str, team_id: int, body: NewName) -> None:
    """Rename a team."""
    entrants.rename_team(platform(), caller(), slug, team_id, body.name)


@routes.put(f"{_TEAM}/method", takes=Method)
def describe(slug: str, team_id: int, body: Method) -> None:
    """Correct what a team says of its method."""
    entrants.describe_team(platform(), caller(), slug, team_id, body)


@routes.get(f"{COMPETITION}/grants", lists=TeamGrant)
def list_grants(slug: str, paging: Paging) -> Paged[tables.Grant]:
    """List every team's later deadlines and extra submissions."""
    return entrants.list_grants(db_session(), caller(), slug, paging)


@routes.get(f"{COMPETITION}/people.csv", sends="text/csv")
def people(slug: str) -> Response:
    """Download every person's best score in each phase."""
    return send(spreadsheets.people_csv(db_session(), platform(), caller(), slug))


@routes.get(f"{COMPETITION}/submissions.csv", sends="text/csv")
def submissions(slug: str) -> Response:
    """Download the list of all submissions."""
    return send(spreadsheets.submissions_csv(db_session(), platform(), caller(), slug))


@routes.get(f"{COMPETITION}/participants.csv", sends="text/csv")
def participants(slug: str) -> Response:
    """Download the list of participants."""
    return send(spreadsheets.participants_csv(db_session(), platform(), caller(), slug))


@routes.post(f"{_MEMBER}/approve")
def approve(slug: str, member_id: int) -> None:
    """Approve a registration."""
    entrants.approve_members(platform(), caller(), slug, [member_id])


@routes.post(f"{COMPETITION}/members/approve", takes=Approval)
def approve_many(slug: str, body: Approval) -> None:
    """Approve all of these registrations, or none."""
    entrants.approve_members(platform(), caller(), slug, body.members)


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
