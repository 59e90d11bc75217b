"""Organizers invite people by address, to take part or to organize. They need no account yet.

The link is the proof of the invitation, so any one account can accept it, whatever its address.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction, record_download
from competition.access.roles import membership_of, organized_competition
from competition.base.csv_export import to_csv
from competition.base.download import Download
from competition.base.email_addresses import mailable_email
from competition.base.errors import Conflict, NotFound
from competition.base.paging import Paged, Paging
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.platform import Platform
from competition.organizing.competitions import name_organizer
from competition.tables import Competition, Event, Invitation, Membership, Organizer, Role, User
from competition.tables.base import utc_now
from competition.tables.organizers import INVITATION_PATH
from competition.tables.teams import new_invitation
from competition.teams.membership import approve_membership
from tasks_data.base.errors import listing

LIFETIME = timedelta(days=30)


def invite(
    platform: Platform, actor: User, slug: str, emails: Iterable[str], role: Role
) -> list[str]:
    """Invite those who have neither this role nor a valid invitation, and return them."""
    with audited_transaction(platform, actor, slug) as transaction:
        session, competition, now = transaction.session, transaction.competition, utc_now()
        if competition.is_draft and role is Role.PARTICIPANT:
            raise Conflict(
                "Participants cannot see a draft. Make the competition private and publish it."
            )
        identity = {"competition_id": competition.id, "role": role}
        earlier = {
            row.email: row for row in session.scalars(select(Invitation).filter_by(**identity))
        }
        skipped = {email for email, row in earlier.items() if row.user_id or row.expires_at > now}
        skipped.update(session.scalars(_holders(competition, role)))
        rows = [
            earlier.get(email) or Invitation(email=email, **identity)
            for email in emails
            if email not in skipped
        ]
        for row in rows:
            row.token, row.expires_at = new_invitation(), now + LIFETIME
        session.add_all(rows)
        session.flush()
        for row in rows:
            transaction.tell(Event.INVITED, row.id)
        if invited := [row.email for row in rows]:
            transaction.record(f"Invited as {role}s: {listing(invited, most=len(invited))}.")
    return invited


def add_or_invite_organizer(platform: Platform, actor: User, slug: str, email: str) -> bool:
    """Name a co-organizer. False if the address has no account, and is invited instead."""
    with audited_transaction(platform, actor, slug) as transaction, suppress(NotFound):
        name_organizer(transaction, email)
        return True
    invite(platform, actor, slug, [mailable_email(email)], Role.ORGANIZER)
    return False


def list_invitations(
    session: Session, viewer: User, slug: str, paging: Paging
) -> Paged[Invitation]:
    """A page of the invitations, those that are not accepted first."""
    return paging.of_query(session, _invitations(organized_competition(session, viewer, slug)))


def invitations_csv(
    session: Session, platform: Platform, viewer: User, slug: str, site_url: str
) -> Download:
    """The open invitations with their links, to send from elsewhere."""
    competition = organized_competition(session, viewer, slug)
    rows = [
        (row.email, row.role, site_url + INVITATION_PATH + row.token, row.expires_at)
        for row in session.scalars(_invitations(competition).where(Invitation.user_id.is_(None)))
    ]
    record_download(platform, viewer, competition, "Exported the invitations' links.")
    return Download(f"{slug}-invitations.csv", [to_csv(("email", "role", "link", "expires"), rows)])


def revoke_invitation(platform: Platform, actor: User, slug: str, invitation_id: int) -> None:
    """End a link, or the access that it gave. Someone who has joined a team stays in it."""
    with audited_transaction(platform, actor, slug) as transaction:
        invitation = transaction.session.get(Invitation, invitation_id)
        if invitation is None or invitation.competition_id != transaction.competition.id:
            raise NotFound(f"There is no invitation {invitation_id}.")
        transaction.session.delete(invitation)
        transaction.record(f"Revoked the invitation of {invitation.email}.")


def find_invitation(session: Session, viewer: User | None, token: str) -> Invitation:
    """An invitation that is open, or that the viewer has accepted."""
    found = select(Invitation).filter_by(token=token).execution_options(populate_existing=True)
    invitation = session.scalar(found)
    if invitation and invitation.user_id is None and invitation.expires_at > utc_now():
        return invitation
    if invitation and viewer and invitation.user_id == viewer.id:
        return invitation
    raise NotFound(
        "This invitation has expired, or has been used or revoked. If you accepted it, sign in. "
        "Otherwise ask the organizers for another."
    )


def accept_invitation(platform: Platform, user: User, token: str) -> Invitation:
    with platform.writing() as session:
        competition_id = find_invitation(session, user, token).competition_id
        competition = lock_exclusive(session, Competition, competition_id)
        invitation = find_invitation(session, user, token)
        session.refresh(invitation, ["competition"])
        if invitation.user_id:
            return invitation
        transaction = AuditedTransaction(session, user, competition)
        transaction.record(f"Accepted the invitation of {invitation.email}, as {invitation.role}.")
        if invitation.role is Role.ORGANIZER:
            name_organizer(transaction, user.email)
            session.delete(invitation)
            return invitation
        invitation.user_id = user.id
        membership = membership_of(session, user, competition)
        if membership and not membership.is_approved:
            approve_membership(session, membership)
    return invitation


def _invitations(competition: Competition) -> Select[Invitation]:
    of_competition = select(Invitation).filter_by(competition_id=competition.id)
    return of_competition.order_by(Invitation.user_id.is_not(None), Invitation.email, Invitation.id)


def _holders(competition: Competition, role: Role) -> Select[str]:
    """The addresses of those who have the role."""
    if role is Role.ORGANIZER:
        return select(User.email).join(Organizer).filter_by(competition_id=competition.id)
    members = select(User.email).join(Membership)
    return members.filter_by(competition_id=competition.id, left_at=None, is_approved=True)
