"""Stamps that the database renews whenever rows change, from which a cache knows what is stale."""

from enum import StrEnum

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import Table


class Scope(StrEnum):
    """A part of the data, from the one that changes least often.

    `infrastructure.change_triggers` says which rows belong to each.
    """

    SETUP = "setup"
    SCORES = "scores"
    UPLOADS = "uploads"


class ChangeStamp(Table):
    """A random `id`, which triggers replace in each transaction that changes its scope.

    On PostgreSQL, transactions that overlap leave a row each, so a scope's stamp is all its rows.
    """

    __tablename__ = "change_stamps"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    scope: Mapped[Scope]
