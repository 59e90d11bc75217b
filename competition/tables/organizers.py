"""A competition's organizers, invitations, announcements and audit log."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.accounts import User
from competition.tables.base import AnyText, Table, utc_now
from competition.tables.competitions import Competition

INVITATION_PATH = "/invited/"
"""An invitation's link is this and its token."""


class Organizer(Table):
    __tablename__ = "organizers"
    __table_args__ = (UniqueConstraint("competition_id", "user_id"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))

    user: Mapped[User] = relationship()


class Role(StrEnum):
    PARTICIPANT = "participant"
    ORGANIZER = "organizer"


class Invitation(Table):
    """The organizers' invitation to an address. The first account to use its `token` accepts it."""

    __tablename__ = "invitations"
    __table_args__ = (UniqueConstraint("competition_id", "email", "role"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    email: Mapped[str]
    role: Mapped[Role]
    token: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)

    competition: Mapped[Competition] = relationship()
    user: Mapped[User | None] = relationship(lazy="selectin")


class Announcement(Table):
    __tablename__ = "announcements"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    title: Mapped[str]
    markdown: Mapped[str] = mapped_column(AnyText)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class AuditEntry(Table):
    """A line of the audit log. It is text, so that it outlasts what it names.

    It changes only when a person whom it names deletes their account.
    """

    __tablename__ = "audit_entries"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(AnyText)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
