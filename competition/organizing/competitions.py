"""Creates and publishes a competition, and changes its settings and its organizers."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.roles import organized_competition, require_admin
from competition.accounts.users import find_user
from competition.base.errors import Conflict, NotFound
from competition.infrastructure.platform import Platform
from competition.specs.competition import CompetitionSettings, Draft
from competition.tables import Competition, Event, Invitation, Organizer, Role, User
from competition.tables.base import utc_now
from competition.tables.teams import new_invitation


def create_draft(platform: Platform, actor: User, draft: Draft) -> None:
    require_admin(actor, "create a competition")
    settings = CompetitionSettings(title=draft.title)
    try:
        with platform.writing() as session:
            competition = Competition(slug=draft.slug, is_draft=True, **settings.columns())
            session.add(competition)
            session.flush()
            transaction = AuditedTransaction(session, actor, competition)
            transaction.record("Created the competition.")
            name_organizer(transaction, draft.organizer)
    except IntegrityError:
        raise Conflict(f"There is already a competition {draft.slug}.") from None


def update_settings(
    platform: Platform, actor: User, slug: str, settings: CompetitionSettings
) -> None:
    """Change the competition's settings. Those who have registered stay, whatever they say."""
    with audited_transaction(platform, actor, slug) as transaction:
        set_settings(transaction, settings)


def set_settings(transaction: AuditedTransaction, settings: CompetitionSettings) -> None:
    transaction.update(transaction.competition, "the competition", **settings.columns())


def publish_competition(platform: Platform, actor: User, slug: str) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        if not any(phase.scored_tasks for phase in transaction.competition.phases):
            raise Conflict("Add a phase with a task before you publish the competition.")
        if transaction.competition.is_draft:
            transaction.competition.is_draft = False
            transaction.record("Published the competition.")


def list_organizers(session: Session, viewer: User, slug: str) -> Sequence[User]:
    competition = organized_competition(session, viewer, slug)
    named = select(User).join(Organizer).where(Organizer.competition_id == competition.id)
    return session.scalars(named.order_by(Organizer.id)).all()


def add_organizer(platform: Platform, actor: User, slug: str, email: str) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        name_organizer(transaction, email)


def remove_organizer(platform: Platform, actor: User, slug: str, user_id: int) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        organizers = {user.id: user for user in list_organizers(transaction.session, actor, slug)}
        if user_id not in organizers:
            raise NotFound(f"There is no organizer {user_id}.")
        if len(organizers) == 1 and not actor.is_admin:
            raise Conflict("Name another organizer before you step down.")
        transaction.session.execute(
            delete(Organizer).filter_by(competition_id=transaction.competition.id, user_id=user_id)
        )
        transaction.record(f"Removed the organizer {organizers[user_id].email}.")
        _replace_organizers_links(transaction)


def _replace_organizers_links(transaction: AuditedTransaction) -> None:
    """Whoever was an organizer could read the links with which co-organizers are invited."""
    found = select(Invitation).filter_by(competition=transaction.competition, role=Role.ORGANIZER)
    for invitation in transaction.session.scalars(
        found.where(Invitation.expires_at > utc_now())
    ).all():
        invitation.token = new_invitation()
        transaction.record(f"Replaced the link that invites {invitation.email}.")
        transaction.tell(Event.INVITED, invitation.id)


def name_organizer(transaction: AuditedTransaction, email: str) -> None:
    user = find_user(transaction.session, email)
    columns = {"competition_id": transaction.competition.id, "user_id": user.id}
    if transaction.session.scalar(select(Organizer).filter_by(**columns)) is None:
        transaction.session.add(Organizer(**columns))
        transaction.record(f"Named {user.email} an organizer.")
