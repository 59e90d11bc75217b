"""A competition's organizers, announcements and audit log."""

from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.accounts import User
from competition.tables.base import AnyText, Table, utc_now


class Organizer(Table):
    __tablename__ = "organizers"
    __table_args__ = (UniqueConstraint("competition_id", "user_id"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))

    user: Mapped[User] = relationship()


class Announcement(Table):
    __tablename__ = "announcements"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    title: Mapped[str]
    markdown: Mapped[str] = mapped_column(AnyText)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class AuditEntry(Table):
    """A line of the audit log. It never changes, and is text so that it outlasts what it names."""

    __tablename__ = "audit_entries"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(AnyText)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
