"""The caller's team."""

from pydantic import BaseModel

from api_models.accounts import Quota, Team
from competition.specs.methods import Method
from competition.submissions import eligibility
from competition.teams import membership
from competition.teams.methods import describe_own_team
from competition.teams.rules import accept_rules
from web.api.routing import COMPETITION, PHASE, NewName, Routes, caller
from web.context import db_session, fresh_db_session, now, platform

routes = Routes("teams")


class ReadRules(BaseModel):
    """With `rules_version`, the request fails if the rules have changed since that version."""

    rules_version: int | None = None


class RulesConsent(ReadRules):
    accept_rules: bool = False


class NewTeam(RulesConsent):
    name: str


@routes.post(f"{COMPETITION}/teams", takes=NewTeam, gives=Team, status=201)
def create(slug: str, body: NewTeam) -> eligibility.OwnTeam:
    """Join a competition, as a new team."""
    membership.create_team(
        platform(),
        caller(),
        slug,
        body.name,
        accepts_rules=body.accept_rules,
        rules_version=body.rules_version,
    )
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.post("/invitations/<slug:invitation>", takes=RulesConsent, gives=Team)
def join(invitation: str, body: RulesConsent) -> eligibility.OwnTeam:
    """Join a team by its invitation."""
    slug = membership.join_team(
        platform(),
        caller(),
        invitation,
        accepts_rules=body.accept_rules,
        rules_version=body.rules_version,
    )
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.get(f"{COMPETITION}/team", gives=Team)
def get_team(slug: str) -> eligibility.OwnTeam:
    """Read your team."""
    return eligibility.own_team(db_session(), caller(), slug)


@routes.put(f"{COMPETITION}/team", takes=NewName, gives=Team)
def rename(slug: str, body: NewName) -> eligibility.OwnTeam:
    """Rename your team."""
    membership.rename_own_team(platform(), caller(), slug, body.name)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.put(f"{COMPETITION}/team/method", takes=Method, gives=Team)
def describe(slug: str, body: Method) -> eligibility.OwnTeam:
    """Describe your team's method, for all of its submissions."""
    describe_own_team(platform(), caller(), slug, body)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


@routes.post(f"{COMPETITION}/rules/acceptance", query=ReadRules, gives=Team)
def accept_changed_rules(slug: str, query: ReadRules) -> eligibility.OwnTeam:
    """Accept the rules again, after they have changed."""
    accept_rules(platform(), caller(), slug, query.rules_version)
    return eligibility.own_team(fresh_db_session(), caller(), slug)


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
