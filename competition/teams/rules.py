"""The versions of a competition's rules, and which of them each member has accepted."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from competition.access.roles import membership_of, visible_competition
from competition.base.errors import Conflict, NotFound
from competition.base.hidden_markdown import without_hidden_parts
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.tables import Competition, Event, Membership, RulesVersion, User
from competition.tables.base import utc_now


def replace_rules(session: Session, competition: Competition, markdown: str) -> None:
    """Set a locked competition's rules. A change of only spacing or comments is no new version."""
    before, after = (without_hidden_parts(text).split() for text in (competition.rules, markdown))
    competition.rules = markdown
    if before == after and _update_present(session, competition, markdown=markdown):
        return
    session.execute(
        delete(RulesVersion).filter_by(competition_id=competition.id, was_accepted=False)
    )
    competition.rules_version += 1
    if markdown:
        number = competition.rules_version
        session.add(RulesVersion(competition_id=competition.id, number=number, markdown=markdown))
        add_notice(session, Event.RULES_CHANGED, competition.id)


def rules_history(session: Session, competition: Competition) -> Sequence[RulesVersion]:
    """The present text and the earlier ones that someone accepted, the newest first."""
    versions = select(RulesVersion).filter_by(competition_id=competition.id)
    return session.scalars(versions.order_by(RulesVersion.number.desc())).all()


def must_accept_rules(competition: Competition, membership: Membership | None) -> bool:
    if membership is None or not competition.rules:
        return False
    return membership.rules_version != competition.rules_version


def has_rules_to_accept(session: Session, user: User | None, competition: Competition) -> bool:
    membership = membership_of(session, user, competition) if competition.rules else None
    return must_accept_rules(competition, membership)


def accept_rules(platform: Platform, user: User, slug: str, version: int | None = None) -> None:
    """Accept changed rules. `version` is the one that the user has read, if that is known."""
    with platform.writing() as session:
        competition_id = visible_competition(session, user, slug).id
        competition = lock_exclusive(session, Competition, competition_id)
        membership = membership_of(session, user, competition)
        if membership is None:
            raise NotFound(f"You have no team in {competition.title}.")
        if must_accept_rules(competition, membership):
            record_acceptance(session, competition, membership, version)


def record_acceptance(
    session: Session, competition: Competition, membership: Membership, version: int | None
) -> None:
    if version not in (None, competition.rules_version):
        raise Conflict("The rules have changed since this page was shown. Read them again.")
    membership.rules_version, membership.rules_accepted_at = competition.rules_version, utc_now()
    _update_present(session, competition, was_accepted=True)


def _update_present(session: Session, competition: Competition, **columns: object) -> bool:
    """Set columns of the present version. False if there is none."""
    row = update(RulesVersion).filter_by(
        competition_id=competition.id, number=competition.rules_version
    )
    return session.scalar(row.values(**columns).returning(RulesVersion.id)) is not None
