"""A competition's tasks, and the versions of their content."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import AnyText, Table, utc_now
from competition.tables.competitions import Competition, Phase
from tasks_data.runtime.frameworks import Framework


class Task(Table):
    """A hidden task of a phase or, with no phase, a public one. It has no version until prepared.

    `name` is that of its folder, and `chosen_name` what the organizers want shown instead.
    """

    __tablename__ = "tasks"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    phase_id: Mapped[int | None] = mapped_column(ForeignKey("phases.id"), index=True)
    name: Mapped[str]
    chosen_name: Mapped[str | None]
    withdrawn: Mapped[bool] = mapped_column(default=False)

    versions: Mapped[list["TaskVersion"]] = relationship(
        back_populates="task", order_by="TaskVersion.id", cascade="all", lazy="selectin"
    )

    @property
    def version(self) -> "TaskVersion | None":
        return self.versions[-1] if self.versions else None

    @property
    def shown_name(self) -> str:
        return self.chosen_name or self.name

    @property
    def reference_problems(self) -> list[str]:
        return (self.version.reference_problems if self.version else None) or []

    def can_run_on(self, framework: Framework) -> bool:
        """Whether it supports the framework. One that is being prepared rules out none yet."""
        return self.version is None or framework in self.version.frameworks


class TaskVersion(Table):
    """One version of a task's files.

    Its content never changes. `manifest` is a `competition.specs.manifest.Manifest`.

    `torch_obstacles` names what PyTorch cannot match, and is null until the version is examined. So
    is `reference_problems`, which only a version from an earlier release can have. One that
    `was_downloaded` has reached a team.

    `is_torch` and `has_code` repeat the manifest's, for queries.
    """

    __tablename__ = "task_versions"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    manifest: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    torch_obstacles: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    reference_problems: Mapped[list[str] | None] = mapped_column(
        JSON(none_as_null=True), default=list
    )
    is_torch: Mapped[bool] = mapped_column(default=False, server_default=false())
    has_code: Mapped[bool] = mapped_column(default=False, server_default=false())
    was_downloaded: Mapped[bool] = mapped_column(default=False, server_default=false())
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    task: Mapped[Task] = relationship(back_populates="versions")

    @property
    def frameworks(self) -> list[Framework]:
        """The frameworks on which it is known to run."""
        if self.is_torch:
            return [Framework.TORCH]
        return list(Framework) if self.torch_obstacles == [] else [Framework.TENSORFLOW]


class ChangeState(StrEnum):
    WAITING = "waiting"
    CHECKING = "checking"
    FAILED = "failed"
    READY = "ready"  # It would change scores, so an organizer has to confirm it.
    APPLIED = "applied"
    DISCARDED = "discarded"


class TaskChange(Table):
    """A proposal for a phase's tasks, or with no phase for the public ones.

    A worker checks the `upload` (a key in the store) or the `path`, under a lease. `tasks` then
    maps each name to its new manifest, or to null if the task is to be withdrawn.

    A worker that cannot load one of its tasks sets `is_torch` and `has_code`, and so leaves the
    check to a worker with PyTorch, and for code with a sandbox.
    """

    __tablename__ = "task_changes"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    phase_id: Mapped[int | None] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"))
    title: Mapped[str] = mapped_column(AnyText)
    upload: Mapped[str | None]
    path: Mapped[str | None]
    state: Mapped[ChangeState] = mapped_column(index=True)
    tasks: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    problems: Mapped[list[str]] = mapped_column(default=list)
    is_torch: Mapped[bool] = mapped_column(default=False, server_default=false())
    has_code: Mapped[bool] = mapped_column(default=False, server_default=false())
    attempts: Mapped[int] = mapped_column(default=0)
    lease_token: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    competition: Mapped[Competition] = relationship()
    phase: Mapped[Phase | None] = relationship()


class PreviewScore(Table):
    """What a task run's values score on the reference data with this digest, for a preview."""

    __tablename__ = "preview_scores"
    __table_args__ = (UniqueConstraint("task_run_id", "reference"),)

    reference: Mapped[str]
    task_run_id: Mapped[int] = mapped_column(ForeignKey("task_runs.id", ondelete="CASCADE"))
    score: Mapped[float]
