"""The audit log, and the transaction in which an organizer's action is checked and logged."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.roles import organized_competition
from competition.access.team_sentences import TeamSentence
from competition.base.paging import Paged, Paging
from competition.base.text import format_utc
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.tables import AuditEntry, Competition, Event, Grant, Phase, Table, User


@dataclass(frozen=True)
class AuditedTransaction:
    """A write transaction that logs what `actor` changes in `competition`."""

    session: Session
    actor: User
    competition: Competition

    def record(self, action: str) -> None:
        """Add this sentence to the audit log."""
        entry = AuditEntry(
            competition_id=self.competition.id, actor=self.actor.email, action=action
        )
        self.session.add(entry)

    def tell(self, event: Event, subject_id: int | None = None) -> None:
        """Have the people whom this event concerns told by mail, once it is committed."""
        add_notice(self.session, event, self.competition.id, subject_id)

    def update(self, row: Table, what: str, **columns: object) -> None:
        """Set columns, and record those that change."""
        if changes := _set_columns(row, columns):
            self.record(f"Changed {what}: {changes}.")

    def update_grant(self, grant: Grant, team: str, phase: Phase, **columns: object) -> None:
        if changes := _set_columns(grant, columns):
            sentence = TeamSentence.GRANT_CHANGED
            self.record(sentence.format(team=team, phase=phase.title, changes=changes))


@contextmanager
def audited_transaction(platform: Platform, actor: User, slug: str) -> Iterator[AuditedTransaction]:
    """Start a transaction for an organizer of the competition, and lock its row exclusively.

    Admission takes a shared lock on that row, so no submission arrives after an action's checks.
    """
    with platform.writing() as session:
        competition = organized_competition(session, actor, slug)
        yield AuditedTransaction(
            session, actor, lock_exclusive(session, Competition, competition.id)
        )


def record_download(platform: Platform, actor: User, competition: Competition, action: str) -> None:
    """Log a download, before anything is sent. It locks no row, so it delays no upload."""
    with platform.writing() as session:
        AuditedTransaction(session, actor, competition).record(action)


def audit_log(session: Session, viewer: User, slug: str, paging: Paging) -> Paged[AuditEntry]:
    """A page of the competition's audit log, the newest first. For organizers only."""
    competition = organized_competition(session, viewer, slug)
    entries = select(AuditEntry).filter_by(competition_id=competition.id)
    return paging.of_query(session, entries.order_by(AuditEntry.id.desc()))


def _set_columns(row: Table, columns: dict[str, object]) -> str:
    """Returns the changes in words."""
    changes = [
        f"{name} from {_describe(getattr(row, name))} to {_describe(value)}"
        for name, value in columns.items()
        if getattr(row, name) != value
    ]
    for name, value in columns.items():
        setattr(row, name, value)
    return "; ".join(changes)


def _describe(value: object) -> str:
    if isinstance(value, list | tuple):
        value = ", ".join(value) or None
    if isinstance(value, datetime):
        return format_utc(value)
    return "none" if value is None else str(value)
