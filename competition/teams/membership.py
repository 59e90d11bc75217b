"""Forming, joining, renaming and leaving teams. A person has at most one in a competition."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.access.roles import (
    is_invited,
    is_visible,
    membership_of,
    require_team,
    visible_competition,
)
from competition.access.team_sentences import TeamSentence
from competition.accounts.users import had_address
from competition.base.errors import Conflict, NotAllowed, NotFound, RequestError
from competition.base.text import clean_name, format_utc
from competition.infrastructure.database import database_now, lock_exclusive
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.tables import Competition, Event, Membership, Registration, Submission, Team, User
from competition.tables.base import utc_now
from competition.tables.teams import new_invitation
from competition.teams.quota import inherit_charges
from competition.teams.rules import record_acceptance
from tasks_data.base.errors import listing
from tasks_data.base.names import name_key


def create_team(
    platform: Platform,
    user: User,
    slug: str,
    name: str,
    *,
    accepts_rules: bool = False,
    rules_version: int | None = None,
) -> None:
    """Join a competition as the first member of a new team."""
    name = clean_name(name, "A team's name")
    with platform.writing() as session:
        competition = _lock_competition(session, user, slug)
        is_approved = _check_registration(platform, session, user, competition, accepts_rules)
        if obstacle := new_team_obstacle(session, user, competition):
            raise NotAllowed(obstacle)
        _require_free_name(session, competition, name)
        team = Team(competition=competition, name=name, name_key=name_key(name))
        _add_member(session, team, user, is_approved, rules_version)


def new_team_obstacle(session: Session, user: User, competition: Competition) -> str | None:
    """Why the user cannot form a team: once teams are locked, that needs an invitation."""
    locked = _describe_lock(competition)
    if locked is None or is_invited(session, user, competition):
        return None
    return f"{locked}, so a new team needs an invitation from the organizers."


def rename_own_team(platform: Platform, user: User, slug: str, name: str) -> None:
    with platform.writing() as session:
        competition = _lock_competition(session, user, slug)
        team = require_team(session, user, competition)
        _require_changeable(team)
        set_team_name(AuditedTransaction(session, user, competition), team, name)


def set_team_name(transaction: AuditedTransaction, team: Team, name: str) -> None:
    name = clean_name(name, "A team's name")
    if name_key(name) != team.name_key:
        _require_free_name(transaction.session, transaction.competition, name)
    if name != team.name:
        transaction.record(TeamSentence.RENAMED.format(team=team.name, new_team=name))
        team.former_names = list(dict.fromkeys([*team.former_names, team.name]))
        team.name, team.name_key = name, name_key(name)


def _require_free_name(session: Session, competition: Competition, name: str) -> None:
    alike = select(Team).filter_by(competition_id=competition.id, name_key=name_key(name))
    if existing := session.scalar(alike):
        raise Conflict(f"There is already a team named {existing.name}.")


def invited_team(session: Session, viewer: User | None, invitation: str) -> Team:
    """The team that an invitation is for. Raises `NotFound` if it is not valid."""
    team = session.scalar(select(Team).filter_by(invitation=invitation))
    if team is None or not is_visible(session, viewer, team.competition):
        raise NotFound(
            "This invitation is no longer valid. Ask the team for its current link. In a private "
            "competition, first sign in and accept the organizers' own invitation."
        )
    return team


def join_team(
    platform: Platform,
    user: User,
    invitation: str,
    *,
    accepts_rules: bool,
    rules_version: int | None = None,
) -> str:
    """Join the team that an invitation is for, and return the competition's slug."""
    with platform.writing() as session:
        competition = _lock_competition(
            session, user, invited_team(session, user, invitation).competition.slug
        )
        team = invited_team(session, user, invitation)
        is_approved = _check_registration(platform, session, user, competition, accepts_rules)
        _require_changeable(team)
        if len(team.members) >= competition.max_team_size:
            raise Conflict(f"{team.name} is full: the limit is {competition.max_team_size}.")
        _add_member(session, team, user, is_approved, rules_version)
    return competition.slug


def leave_team(platform: Platform, user: User, slug: str) -> None:
    """Leave the user's team. It keeps its submissions, with their authors.

    They also count against the quota of the user's next team.
    """
    with platform.writing() as session:
        membership = own_membership(session, user, _lock_competition(session, user, slug).slug)
        _require_not_disqualified(membership.team)
        if membership.is_approved:
            _require_changeable(membership.team)
            _require_no_ladder_submissions(session, membership.team)
        end_membership(session, membership)


def _require_no_ladder_submissions(session: Session, team: Team) -> None:
    """Raise if the team has submissions on an unpublished Ladder.

    A new team's first score always shows, so leaving could reveal a score that is withheld.
    """
    for phase in team.competition.phases:
        uploads = select(Submission.id).filter_by(phase_id=phase.id, team_id=team.id)
        if phase.is_on_ladder and session.scalar(uploads.limit(1)):
            raise Conflict(
                f"Your team has submissions on the Ladder of {phase.title}. Until its results are "
                "published, only an organizer can take you out of the team."
            )


def renew_invitation(platform: Platform, user: User, slug: str) -> None:
    """Replace the team's invitation, so that the old link stops working."""
    with platform.writing() as session:
        team = require_team(session, user, _lock_competition(session, user, slug))
        team.invitation = new_invitation()


def own_membership(session: Session, user: User, slug: str) -> Membership:
    competition = visible_competition(session, user, slug)
    membership = membership_of(session, user, competition)
    if membership is None:
        raise NotFound(f"You have no team in {competition.title}.")
    return membership


def end_membership(session: Session, membership: Membership) -> None:
    """Remove a member, and replace the invitation, which they know.

    A team that is left empty and has never submitted frees its name.
    """
    team = membership.team
    has_submitted = session.scalar(select(exists().where(Submission.team_id == team.id)))
    if team.members == [membership] and not has_submitted:
        team.name_key = None
    membership.left_at, team.invitation = database_now(session), new_invitation()


def approve_membership(session: Session, membership: Membership) -> None:
    membership.is_approved, membership.approved_at = True, utc_now()
    session.flush()
    inherit_charges(session, membership)


def _lock_competition(session: Session, user: User, slug: str) -> Competition:
    """Lock the competition's row. This blocks admission, so nobody uploads while leaving a team."""
    return lock_exclusive(session, Competition, visible_competition(session, user, slug).id)


def _check_registration(
    platform: Platform, session: Session, user: User, competition: Competition, accepts_rules: bool
) -> bool:
    """Raise if the user may not join, and return whether they are approved at once."""
    if own := membership_of(session, user, competition):
        raise Conflict(f"You are already in the team {own.team.name}.")
    if competition.rules and not accepts_rules:
        raise RequestError(f"Accept the rules of {competition.title} to join it.")
    if is_invited(session, user, competition):
        return True
    if competition.registration is not Registration.DOMAINS:
        return competition.registration is Registration.OPEN
    domain = "." + user.email.rpartition("@")[2]
    if not any(domain.endswith(f".{allowed}") for allowed in competition.email_domains):
        raise NotAllowed(f"Registration is for addresses at {listing(competition.email_domains)}.")
    # Anyone can type an address, and a second account with one would escape its quota.
    earlier = select(Membership.id).filter_by(competition_id=competition.id).join(User)
    earlier = earlier.where(User.id != user.id, had_address(platform, user.email))
    return user.is_confirmed and session.scalar(earlier.limit(1)) is None


def _add_member(
    session: Session, team: Team, user: User, is_approved: bool, rules_version: int | None
) -> None:
    competition = team.competition
    membership = Membership(
        competition_id=competition.id, user_id=user.id, team=team, is_approved=False
    )
    session.add(membership)
    if competition.rules:
        record_acceptance(session, competition, membership, rules_version)
    if is_approved:
        approve_membership(session, membership)
    else:
        add_notice(session, Event.APPROVAL_ASKED, competition.id)


def _require_changeable(team: Team) -> None:
    _require_not_disqualified(team)
    if locked := _describe_lock(team.competition):
        raise NotAllowed(
            f"{locked}, so their members and names stay as they are. Ask the organizers."
        )


def _describe_lock(competition: Competition) -> str | None:
    if competition.teams_lock and competition.has_locked_teams(utc_now()):
        return f"Teams were locked on {format_utc(competition.teams_lock)}"
    return None


def _require_not_disqualified(team: Team) -> None:
    if team.disqualified:
        raise NotAllowed(f"{team.name} is disqualified, so its members stay as they are.")
