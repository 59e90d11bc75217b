"""Deletes an account. Its scores and ranks stay, and nothing says any longer whose they were.

A team that still has another member, present or former, keeps its name and its descriptions.
"""

import re
from collections.abc import Iterable
from secrets import token_hex

from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.accounts.logins import require_password
from competition.base.errors import Conflict
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.platform import Platform
from competition.tables import (
    ApiToken,
    AuditEntry,
    Competition,
    Identity,
    Invitation,
    Mail,
    Membership,
    MutedTopic,
    Notice,
    Organizer,
    Phase,
    PublishedRanking,
    Submission,
    Team,
    User,
)
from competition.teams.membership import end_membership
from tasks_data.base.names import name_key

DELETED_NAME = "Deleted account"


def delete_account(platform: Platform, user: User, password: str, client: str) -> None:
    require_password(platform, user, password, client)
    with platform.writing() as session:
        competitions = [
            lock_exclusive(session, Competition, key) for key in _competition_ids(session, user)
        ]
        row = lock_exclusive(session, User, user.id)
        _require_successors(session, row)
        emails = {row.email, *row.former_emails}
        _delete_rows(session, row)
        row.email, row.name = f"deleted account {row.id}", DELETED_NAME
        row.password, row.former_emails, row.fs_uniquifier = "", [], token_hex(16)
        row.active = row.is_admin = False
        for membership in session.scalars(select(Membership).filter_by(user_id=row.id)).all():
            if membership.left_at is None:
                end_membership(session, membership)
            if not _has_other_people(session, membership.team):
                _anonymize_team(session, membership.team)
        # A former address may be someone else's by now.
        emails -= set(session.scalars(select(User.email).where(User.email.in_(emails))))
        _remove_addresses_from_log(session, emails, row.email)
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


def _anonymize_team(session: Session, team: Team) -> None:
    names, anonymous = {team.name, *team.former_names}, f"Anonymous team {team.id}"
    # The key is no name's, so nobody can block a deletion by taking the name first.
    team.name_key = team.name_key and f"{name_key(anonymous)} deleted"
    team.name, team.former_names, team.method = anonymous, [], None
    uploads = update(Submission).filter_by(team_id=team.id)
    session.execute(uploads.values(name="Submission", method=None))
    pattern = re.compile(rf"(?<= )(?:{_any_of(names)})(?=$|[ .,:;])", re.MULTILINE)
    entries = select(AuditEntry).filter_by(competition_id=team.competition_id)
    for entry in session.scalars(
        entries.where(or_(*(AuditEntry.action.contains(n, autoescape=True) for n in names)))
    ):
        entry.action = pattern.sub(anonymous, entry.action)
    for phase in team.competition.phases:
        phase.revision_reason = phase.revision_reason and pattern.sub(
            anonymous, phase.revision_reason
        )
    rankings = select(PublishedRanking).join(Phase).filter_by(competition_id=team.competition_id)
    for ranking in session.scalars(rankings):
        ranking.reason = pattern.sub(anonymous, ranking.reason)


def _remove_addresses_from_log(session: Session, emails: set[str], placeholder: str) -> None:
    session.execute(
        update(AuditEntry).where(AuditEntry.actor.in_(emails)).values(actor=placeholder)
    )
    pattern = re.compile(rf"(?<= )(?:{_any_of(emails)})(?![\w-]|\.\w)")
    mentions = or_(*(AuditEntry.action.contains(email, autoescape=True) for email in emails))
    for entry in session.scalars(select(AuditEntry).where(mentions)):
        entry.action = pattern.sub(placeholder, entry.action)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
