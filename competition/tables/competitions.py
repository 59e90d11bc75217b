"""A competition, its pages and its phases."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import AnyText, Table

if TYPE_CHECKING:
    from competition.tables.tasks import Task


class Results(StrEnum):
    LIVE = "live"
    SEALED = "sealed"


class Competition(Table):
    __tablename__ = "competitions"

    slug: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]

    pages: Mapped[list["Page"]] = relationship(
        order_by="Page.position", cascade="all, delete-orphan"
    )
    phases: Mapped[list["Phase"]] = relationship(
        back_populates="competition", order_by="Phase.position", cascade="all, delete-orphan"
    )
    tasks: Mapped[list["Task"]] = relationship(order_by="Task.name")

    @property
    def public_tasks(self) -> list["Task"]:
        return [task for task in self.tasks if task.phase_id is None and not task.withdrawn]


class Page(Table):
    __tablename__ = "pages"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    position: Mapped[int]
    title: Mapped[str]
    markdown: Mapped[str] = mapped_column(AnyText)


class Phase(Table):
    """Takes uploads from `opens_at` up to, but not at, `closes_at`."""

    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("competition_id", "slug"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    position: Mapped[int]
    slug: Mapped[str]
    title: Mapped[str]
    opens_at: Mapped[datetime]
    closes_at: Mapped[datetime | None]
    time_limit_seconds: Mapped[float]
    memory_limit_mb: Mapped[int]
    max_submissions: Mapped[int | None]
    max_submissions_per_day: Mapped[int | None]
    results: Mapped[Results]

    competition: Mapped[Competition] = relationship(back_populates="phases")
    tasks: Mapped[list["Task"]] = relationship(order_by="Task.name", cascade="all")

    @property
    def scored_tasks(self) -> list["Task"]:
        return [task for task in self.tasks if not task.withdrawn]

    def has_opened(self, now: datetime) -> bool:
        return self.opens_at <= now

    def has_closed(self, now: datetime) -> bool:
        return self.closes_at is not None and self.closes_at <= now
