"""Users, their API tokens and identities, and the attempts that rate limits count."""

import secrets
from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import Table, utc_now


class User(Table):
    """An account.

    `password` is a hash, or empty if there is none. `fs_uniquifier` names the user in sessions, so
    changing it ends them. A deleted account keeps its row, and is not `active`. Its
    `former_emails` are then keyed hashes.
    `is_confirmed` means that a mailed link or an administrator has verified the address.
    `is_invited` means that the user opened the secret sign-up link, which verifies no address.
    """

    __tablename__ = "users"

    email: Mapped[str] = mapped_column(unique=True)
    former_emails: Mapped[list[str]] = mapped_column(
        default=list, server_default="[]", deferred=True
    )
    name: Mapped[str]
    password: Mapped[str]
    is_admin: Mapped[bool] = mapped_column(default=False)
    is_confirmed: Mapped[bool] = mapped_column(default=False)
    is_invited: Mapped[bool] = mapped_column(default=False, server_default=false())
    active: Mapped[bool] = mapped_column(default=True)
    fs_uniquifier: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_hex(16))
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class ApiToken(Table):
    """An API token. `digest` is its SHA-256."""

    __tablename__ = "api_tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    user: Mapped[User] = relationship()


class Identity(Table):
    """An account at an OpenID Connect provider, with which a user signs in."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    issuer: Mapped[str]
    subject: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    user: Mapped[User] = relationship()


class Attempt(Table):
    """One attempt, which counts against the rate limit that `key` names until it expires."""

    __tablename__ = "attempts"

    key: Mapped[str] = mapped_column(index=True)
    expires_at: Mapped[datetime] = mapped_column(index=True)
