"""The workers that have reported in."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import Table


class Worker(Table):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(unique=True)
    sandbox: Mapped[str]
    slots: Mapped[int]
    seen_at: Mapped[datetime]
