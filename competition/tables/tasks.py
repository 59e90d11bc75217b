"""A competition's tasks, and the versions of their content."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import Table, utc_now


class Task(Table):
    """Hidden in its phase, or public if it has none. Without a version it is being prepared."""

    __tablename__ = "tasks"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    phase_id: Mapped[int | None] = mapped_column(ForeignKey("phases.id"), index=True)
    name: Mapped[str]
    withdrawn: Mapped[bool] = mapped_column(default=False)

    versions: Mapped[list["TaskVersion"]] = relationship(
        back_populates="task", order_by="TaskVersion.id", cascade="all", lazy="selectin"
    )

    @property
    def version(self) -> "TaskVersion | None":
        return self.versions[-1] if self.versions else None


class TaskVersion(Table):
    """Never changes. `manifest` is a `competition.manifest.Manifest`."""

    __tablename__ = "task_versions"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    manifest: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    task: Mapped[Task] = relationship(back_populates="versions")
