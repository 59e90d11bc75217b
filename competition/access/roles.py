"""Checks a user's role in a competition.

Only its organizers can see a draft. A private one is also seen by its teams' approved members, and
by those who have accepted an invitation.
"""

from contextlib import suppress

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, lazyload
from sqlalchemy.orm.attributes import set_committed_value

from competition.access.lookup import all_competitions, find_competition, phase_of
from competition.base.errors import NotAllowed, NotFound
from competition.tables import Competition, Invitation, Membership, Organizer, Phase, Team, User

OPERATOR = User(email="the server", name="Operator", is_admin=True)
"""Whoever runs commands on the site's own machine. Never stored."""

# Nearly every request runs these, and building a query costs more than running it.
_ORGANIZER = select(Organizer.id).filter_by(
    competition_id=bindparam("competition_id"), user_id=bindparam("user_id")
)
_IS_CURRENT = (
    (Membership.competition_id == bindparam("competition_id"))
    & (Membership.user_id == bindparam("user_id"))
    & Membership.left_at.is_(None)
)
_MEMBERSHIP = select(Membership).where(_IS_CURRENT).options(lazyload(Membership.user))
_TEAM = select(Team).join(Membership).where(_IS_CURRENT, Membership.is_approved)


def is_organizer(session: Session, user: User | None, competition: Competition) -> bool:
    """A site's administrators organize all of its competitions."""
    if user is None:
        return False
    return user.is_admin or session.scalar(_ORGANIZER, _ids(user, competition)) is not None


def is_visible(session: Session, viewer: User | None, competition: Competition) -> bool:
    is_admitted = not competition.is_draft and (
        not competition.private
        or team_of(session, viewer, competition) is not None
        or is_invited(session, viewer, competition)
    )
    return is_admitted or is_organizer(session, viewer, competition)


def is_invited(session: Session, user: User | None, competition: Competition) -> bool:
    """Whether the user has accepted an invitation to take part."""
    if user is None:
        return False
    accepted = select(Invitation.id).filter_by(competition_id=competition.id, user_id=user.id)
    return session.scalar(accepted.limit(1)) is not None


def visible_competitions(session: Session, viewer: User | None) -> list[Competition]:
    return [found for found in all_competitions(session) if is_visible(session, viewer, found)]


def visible_competition(session: Session, viewer: User | None, slug: str) -> Competition:
    """One that the viewer may not see gives the same error as one that does not exist."""
    with suppress(NotFound):
        competition = find_competition(session, slug)
        if is_visible(session, viewer, competition):
            return competition
    advice = "" if viewer else " If it is private, sign in first."
    raise NotFound(f"There is no competition {slug}.{advice}")


def visible_phase(session: Session, viewer: User | None, slug: str, phase_slug: str) -> Phase:
    competition = visible_competition(session, viewer, slug)
    phase = phase_of(competition, phase_slug)
    # The session holds rows weakly, so it would otherwise read the competition again.
    set_committed_value(phase, "competition", competition)
    return phase


def organized_competition(session: Session, user: User, slug: str) -> Competition:
    """Find a competition, and raise `NotAllowed` unless the user is one of its organizers."""
    competition = visible_competition(session, user, slug)
    if not is_organizer(session, user, competition):
        raise NotAllowed(f"This is for the organizers of {competition.title}.")
    return competition


def organized_phase(session: Session, user: User, slug: str, phase_slug: str) -> Phase:
    return phase_of(organized_competition(session, user, slug), phase_slug)


def require_admin(user: User, action: str) -> None:
    if not user.is_admin:
        raise NotAllowed(f"Only a site administrator may {action}.")


def membership_of(
    session: Session, user: User | None, competition: Competition
) -> Membership | None:
    """The user's current membership, even if it awaits approval."""
    return session.scalar(_MEMBERSHIP, _ids(user, competition)) if user else None


def team_of(session: Session, user: User | None, competition: Competition) -> Team | None:
    """The user's team, if their membership is approved."""
    return session.scalar(_TEAM, _ids(user, competition)) if user else None


def require_team(session: Session, user: User, competition: Competition) -> Team:
    if team := team_of(session, user, competition):
        return team
    if membership_of(session, user, competition) is None:
        raise NotAllowed(f"Join {competition.title} with a team first.")
    raise NotAllowed("The organizers have yet to approve your registration.")


def _ids(user: User, competition: Competition) -> dict[str, int]:
    return {"user_id": user.id, "competition_id": competition.id}
