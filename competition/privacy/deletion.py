"""Deletes an account. Its scores and ranks stay, and nothing says any longer whose they were.

A team that still has another member, present or former, keeps its name and its descriptions.
"""

from secrets import token_hex

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.accounts.logins import Proof, require_owner
from competition.accounts.users import address_hash
from competition.base.errors import Conflict
from competition.infrastructure.database import lock, lock_exclusive
from competition.infrastructure.platform import Platform
from competition.privacy.mentions import remove_addresses, remove_team_names
from competition.tables import (
    ApiToken,
    Competition,
    Identity,
    Invitation,
    Mail,
    Membership,
    MutedTopic,
    Notice,
    Organizer,
    Submission,
    Team,
    User,
)
from competition.teams.membership import end_membership
from tasks_data.base.names import name_key

DELETED_NAME = "Deleted account"


def delete_account(platform: Platform, user: User, proof: Proof) -> None:
    require_owner(platform, user, proof)
    with platform.writing() as session:
        competitions = [
            lock_exclusive(session, Competition, key) for key in _competition_ids(session, user)
        ]
        row = lock(session, User, user.id)
        _require_successors(session, row)
        emails = {row.email, *row.former_emails}
        _delete_rows(session, row)
        row.email, row.name = f"deleted account {row.id}", DELETED_NAME
        row.former_emails = sorted(address_hash(platform, email) for email in emails)
        row.password, row.fs_uniquifier = "", token_hex(16)
        row.active = row.is_admin = False
        _leave_teams(session, row)
        remove_addresses(session, emails, row.email)
        for competition in competitions:
            AuditedTransaction(session, row, competition).record("Deleted their account.")


def _competition_ids(session: Session, user: User) -> list[int]:
    """In order, so that two deletions take their locks alike."""
    found = (select(t.competition_id).filter_by(user_id=user.id) for t in (Membership, Organizer))
    return sorted({key for query in found for key in session.scalars(query)})


def _require_successors(session: Session, user: User) -> None:
    another_admin = exists().where(User.is_admin, User.active, User.id != user.id)
    if user.is_admin and not session.scalar(select(another_admin)):
        raise Conflict("You are the site's only administrator. Create another first.")
    others = select(Organizer.competition_id).where(Organizer.user_id != user.id).correlate(None)
    own = select(Competition.title).join(Organizer).where(Organizer.user_id == user.id)
    if not user.is_admin and (title := session.scalar(own.where(Competition.id.not_in(others)))):
        raise Conflict(f"You are the only organizer of {title}. Name another first.")


def _delete_rows(session: Session, user: User) -> None:
    for table in (ApiToken, Identity, Invitation, Organizer):
        session.execute(delete(table).filter_by(user_id=user.id))
    for by_address in (Mail, MutedTopic, Notice):
        session.execute(delete(by_address).filter_by(email=user.email))
    session.execute(delete(Notice).where(Notice.email.is_not(None), Notice.subject_id == user.id))
    if user.is_confirmed:
        session.execute(delete(Invitation).filter_by(email=user.email, user_id=None))


def _has_other_people(session: Session, team: Team) -> bool:
    counts = Membership.is_approved | Membership.left_at.is_(None)
    people = select(Membership.id).join(User).where(Membership.team_id == team.id, counts)
    return session.scalar(people.where(User.active).limit(1)) is not None


def _leave_teams(session: Session, user: User) -> None:
    memberships = session.scalars(select(Membership).filter_by(user_id=user.id)).all()
    own = {each.team for each in memberships if not _has_other_people(session, each.team)}
    # Before any team's row, as a slot locks in this order too.
    uploads = update(Submission).where(Submission.team_id.in_([team.id for team in own]))
    session.execute(uploads.values(name="Submission", method=None))
    for membership in memberships:
        if membership.left_at is None:
            end_membership(session, membership)
    for team in own:
        anonymous = f"Anonymous team {team.id}"
        remove_team_names(session, team, anonymous)
        # The key is no name's, so nobody can block a deletion by taking the name first.
        team.name_key = team.name_key and f"{name_key(anonymous)} deleted"
        team.name, team.former_names, team.method = anonymous, [], None
