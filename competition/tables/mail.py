"""Events that people are told of, the mail that waits to be sent, and what people have declined."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import Table, utc_now


class Event(StrEnum):
    """What a notice is about. `competition.mail.events` has the subject and readers of each."""

    ACCOUNT_LINK = auto()
    ADDRESS_LINK = auto()
    ADDRESS_CHANGED = auto()
    INVITED = auto()
    APPROVAL_ASKED = auto()
    APPROVED = auto()
    SUBMISSION_FINISHED = auto()
    ANNOUNCED = auto()
    RULES_CHANGED = auto()
    PHASE_RESCORED = auto()
    SUBMISSION_RESCORED = auto()
    TEAM_JUDGED = auto()
    SUBMISSION_JUDGED = auto()
    DEADLINE_NEAR = auto()
    DEADLINE_MOVED = auto()
    DEADLINE_EXTENDED = auto()
    RESULTS_PUBLISHED = auto()
    NO_WORKER = auto()
    PLATFORM_FAULT = auto()


class Notice(Table):
    """An event, recorded in its own transaction. Once `due_at` has come, it gets its `Mail` rows.

    `competition_id` and `subject_id` are no foreign keys, because the lock that one takes would
    deadlock a slot with an organizer's action. `email` is its reader, if it has only that one.
    """

    __tablename__ = "notices"
    __table_args__ = (Index(None, "event", "subject_id"),)

    event: Mapped[Event]
    competition_id: Mapped[int | None]
    subject_id: Mapped[int | None]
    email: Mapped[str | None]
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    due_at: Mapped[datetime | None] = mapped_column(default=utc_now, index=True)
    addressed_at: Mapped[datetime | None]


class Mail(Table):
    """A notice that has yet to reach one address. Its text is written when it is sent."""

    __tablename__ = "outbox"

    notice_id: Mapped[int] = mapped_column(ForeignKey("notices.id", ondelete="CASCADE"), index=True)
    email: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(index=True)

    notice: Mapped[Notice] = relationship()


class Topic(StrEnum):
    """A kind of mail that a person can decline."""

    REGISTRATION = auto()
    SUBMISSIONS = auto()
    ANNOUNCEMENTS = auto()
    DEADLINES = auto()
    DECISIONS = auto()
    RESULTS = auto()
    INVITATIONS = auto()
    OPERATIONS = auto()


class MutedTopic(Table):
    """A topic that an address has declined. Someone who is invited may have no account."""

    __tablename__ = "muted_topics"
    __table_args__ = (UniqueConstraint("email", "topic"),)

    email: Mapped[str]
    topic: Mapped[Topic]
