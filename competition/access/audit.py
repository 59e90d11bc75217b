"""An organizer's act: one transaction that checks the right to it, and logs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.roles import organized_competition
from competition.base.paging import Paged, Paging
from competition.base.text import format_utc
from competition.infrastructure.database import exclude
from competition.infrastructure.platform import Platform
from competition.tables import AuditEntry, Competition, Table, User


@dataclass(frozen=True)
class AuditedTransaction:
    session: Session
    actor: User
    competition: Competition

    def record(self, action: str) -> None:
        entry = AuditEntry(
            competition_id=self.competition.id, actor=self.actor.email, action=action
        )
        self.session.add(entry)

    def update(self, row: Table, what: str, **columns: object) -> None:
        """Set columns, and record those that change."""
        changes = [
            f"{name} from {_describe(getattr(row, name))} to {_describe(value)}"
            for name, value in columns.items()
            if getattr(row, name) != value
        ]
        for name, value in columns.items():
            setattr(row, name, value)
        if changes:
            self.record(f"Changed {what}: {'; '.join(changes)}.")


@contextmanager
def audited_transaction(platform: Platform, actor: User, slug: str) -> Iterator[AuditedTransaction]:
    """Admission shares the competition's row, so no submission slips in behind an act's checks."""
    with platform.writing() as session:
        competition = organized_competition(session, actor, slug)
        yield AuditedTransaction(session, actor, exclude(session, Competition, competition.id))


def record_download(platform: Platform, actor: User, competition: Competition, action: str) -> None:
    """Before anything is sent. It changes nothing else, so it keeps no upload waiting."""
    with platform.writing() as session:
        AuditedTransaction(session, actor, competition).record(action)


def audit_log(session: Session, viewer: User, slug: str, paging: Paging) -> Paged[AuditEntry]:
    """The newest first."""
    competition = organized_competition(session, viewer, slug)
    entries = select(AuditEntry).filter_by(competition_id=competition.id)
    return paging.of_query(session, entries.order_by(AuditEntry.id.desc()))


def _describe(value: object) -> str:
    if isinstance(value, list | tuple):
        value = ", ".join(value) or None
    if isinstance(value, datetime):
        return format_utc(value)
    return "none" if value is None else str(value)
