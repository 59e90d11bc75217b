"""A competition as a whole: its draft, its terms, its organizers and its publication."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from competition.access.audit import Act, acting
from competition.access.roles import organized_competition, require_admin
from competition.accounts.users import find_user
from competition.base.errors import Conflict, NotFound
from competition.infrastructure.platform import Platform
from competition.specs.plan import CompetitionTerms, Draft
from competition.tables import Competition, Organizer, User


def create_draft(platform: Platform, actor: User, draft: Draft) -> None:
    require_admin(actor, "create a competition")
    terms = CompetitionTerms(title=draft.title)
    try:
        with platform.writing() as session:
            competition = Competition(slug=draft.slug, is_draft=True, **terms.columns())
            session.add(competition)
            session.flush()
            act = Act(session, actor, competition)
            act.record("Created the competition.")
            _appoint(act, draft.organizer)
    except IntegrityError:
        raise Conflict(f"There is already a competition {draft.slug}.") from None


def update_terms(platform: Platform, actor: User, slug: str, terms: CompetitionTerms) -> None:
    """Those who have registered stay, whatever the new terms say."""
    with acting(platform, actor, slug) as act:
        set_terms(act, terms)


def set_terms(act: Act, terms: CompetitionTerms) -> None:
    act.update(act.competition, "the competition", **terms.columns())


def publish_competition(platform: Platform, actor: User, slug: str) -> None:
    with acting(platform, actor, slug) as act:
        if not any(phase.scored_tasks for phase in act.competition.phases):
            raise Conflict("Add a phase with a task before you publish the competition.")
        if act.competition.is_draft:
            act.competition.is_draft = False
            act.record("Published the competition.")


def list_organizers(session: Session, viewer: User, slug: str) -> Sequence[User]:
    competition = organized_competition(session, viewer, slug)
    named = select(User).join(Organizer).where(Organizer.competition_id == competition.id)
    return session.scalars(named.order_by(Organizer.id)).all()


def add_organizer(platform: Platform, actor: User, slug: str, email: str) -> None:
    with acting(platform, actor, slug) as act:
        _appoint(act, email)


def remove_organizer(platform: Platform, actor: User, slug: str, user_id: int) -> None:
    with acting(platform, actor, slug) as act:
        organizers = {user.id: user for user in list_organizers(act.session, actor, slug)}
        if user_id not in organizers:
            raise NotFound(f"There is no organizer {user_id}.")
        if len(organizers) == 1 and not actor.is_admin:
            raise Conflict("Name another organizer before you step down.")
        act.session.execute(
            delete(Organizer).filter_by(competition_id=act.competition.id, user_id=user_id)
        )
        act.record(f"Removed the organizer {organizers[user_id].email}.")


def _appoint(act: Act, email: str) -> None:
    user = find_user(act.session, email)
    post = {"competition_id": act.competition.id, "user_id": user.id}
    if act.session.scalar(select(Organizer).filter_by(**post)) is None:
        act.session.add(Organizer(**post))
        act.record(f"Named {user.email} an organizer.")
