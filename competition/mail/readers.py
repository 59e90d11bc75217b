"""The addresses that a notice goes to. An account's address counts only once it is confirmed."""

from sqlalchemy import ColumnElement, Select, exists, literal, select

from competition.tables import Grant, Invitation, Membership, Notice, Organizer, Submission, User

_REACHABLE = select(User.email).where(User.active, User.is_confirmed)


def addressee(notice: Notice) -> Select[str]:
    return select(literal(str(notice.email)).label("email"))


def invitee(notice: Notice) -> Select[str]:
    return select(Invitation.email).filter_by(
        id=notice.subject_id, competition_id=notice.competition_id, user_id=None
    )


def organizers(notice: Notice) -> Select[str]:
    """The site's administrators stand in where no organizer can be reached."""
    named = select(Organizer.user_id).filter_by(competition_id=notice.competition_id)
    has_any = exists(_REACHABLE.where(User.id.in_(named)).correlate(None))
    return _REACHABLE.where(User.id.in_(named) | (User.is_admin & ~has_any))


def members(notice: Notice, *conditions: ColumnElement[bool]) -> Select[str]:
    """The approved members of the competition's teams."""
    return _REACHABLE.join(Membership).where(
        Membership.competition_id == notice.competition_id,
        Membership.is_approved,
        Membership.left_at.is_(None),
        *conditions,
    )


def members_and_invited(notice: Notice) -> Select[str]:
    """Also those who have accepted an invitation, and may yet form a team."""
    accepted = select(Invitation.user_id).filter_by(competition_id=notice.competition_id)
    is_member = User.email.in_(members(notice).correlate(None))
    return _REACHABLE.where(is_member | User.id.in_(accepted))


def one_member(notice: Notice) -> Select[str]:
    return members(notice, Membership.id == notice.subject_id)


def team(notice: Notice) -> Select[str]:
    return members(notice, Membership.team_id == notice.subject_id)


def team_of_submission(notice: Notice) -> Select[str]:
    owner = select(Submission.team_id).filter_by(id=notice.subject_id)
    return members(notice, Membership.team_id.in_(owner))


def team_of_grant(notice: Notice) -> Select[str]:
    owner = select(Grant.team_id).filter_by(id=notice.subject_id)
    return members(notice, Membership.team_id.in_(owner))


def teams_in_phase(notice: Notice) -> Select[str]:
    """Every team that has a submission there, so that a mail tells none of them anything more."""
    owners = select(Submission.team_id).filter_by(phase_id=notice.subject_id)
    return members(notice, Membership.team_id.in_(owners))
