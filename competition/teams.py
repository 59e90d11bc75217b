"""Teams. A person is in at most one team in a competition."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.database import lock
from competition.errors import Conflict
from competition.lookup import find_competition
from competition.names import clean_name, name_key
from competition.platform import Platform
from competition.tables import Competition, Membership, Team, User


def create_team(platform: Platform, user: User, competition_slug: str, name: str) -> Team:
    """Join a competition as the first member of a new team."""
    name = clean_name(name, "A team's name")
    with platform.writing() as session:
        competition = lock(session, Competition, find_competition(session, competition_slug).id)
        if own := team_of(session, user, competition):
            raise Conflict(f"You are already in the team {own.name}.")
        identity = {"competition_id": competition.id, "name_key": name_key(name)}
        if namesake := session.scalar(select(Team).filter_by(**identity)):
            raise Conflict(f"There is already a team named {namesake.name}.")
        team = Team(name=name, **identity)
        session.add(Membership(competition_id=competition.id, user_id=user.id, team=team))
    return team


def team_of(session: Session, user: User | None, competition: Competition) -> Team | None:
    if user is None:
        return None
    is_theirs = (Membership.competition_id == competition.id) & (Membership.user_id == user.id)
    return session.scalar(select(Team).join(Membership).where(is_theirs))
