"""The caller's team."""

from pydantic import BaseModel

from api_models.accounts import Quota, Team
from competition.submissions import eligibility
from competition.teams import membership
from web.api.routing import COMPETITION, PHASE, Routes, caller
from web.context import db_session, fresh_db_session, now, platform

routes = Routes("teams")


class RulesConsent(BaseModel):
    accept_rules: bool = False


class NewTeam(RulesConsent):
    name: str


@routes.post(f"{COMPETITION}/teams", takes=NewTeam, gives=Team, status=201)
def create(slug: str, body: NewTeam) -> eligibility.OwnTeam:
    """Join a competition, as a new team."""
    membership.create_team(platform(), caller(), slug, body.name, accepts_rules=body.accept_rules)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.post("/invitations/<slug:invitation>", takes=RulesConsent, gives=Team)
def join(invitation: str, body: RulesConsent) -> eligibility.OwnTeam:
    """Join a team by its invitation."""
    slug = membership.join_team(platform(), caller(), invitation, accepts_rules=body.accept_rules)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.get(f"{COMPETITION}/team", gives=Team)
def get_team(slug: str) -> eligibility.OwnTeam:
    """Read your team."""
    return eligibility.own_team(db_session(), caller(), slug)


@routes.delete(f"{COMPETITION}/team")
def leave(slug: str) -> None:
    """Leave your team."""
    membership.leave_team(platform(), caller(), slug)


@routes.post(f"{COMPETITION}/team/invitation", gives=Team)
def renew_invitation(slug: str) -> eligibility.OwnTeam:
    """Replace your team's invitation."""
    membership.renew_invitation(platform(), caller(), slug)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.get(f"{PHASE}/quota", gives=Quota)
def get_quota(slug: str, phase_slug: str) -> eligibility.Eligibility:
    """Read what your team has left in a phase, and whether it may upload now."""
    return eligibility.eligibility_in(db_session(), caller(), slug, phase_slug, now())
