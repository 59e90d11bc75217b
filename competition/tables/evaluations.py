"""Evaluations of submissions, each with a run for every task and for every model of that task."""

from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, SmallInteger, UniqueConstraint, false, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import AnyText, Table, utc_now
from competition.tables.submissions import Submission
from competition.tables.tasks import TaskVersion
from ingestion_program.contract.verdicts import Verdict

_LACKS_ERROR = text("score IS NOT NULL AND standard_error IS NULL")
_IS_OUTDATED = text("outdated_at IS NOT NULL")


class Kind(StrEnum):
    """A trial checks a submission on a public task. A scored evaluation runs the hidden tasks."""

    TRIAL = "trial"
    SCORED = "scored"


class Priority(IntEnum):
    """An evaluation's priority in the queue. The lowest runs first."""

    TRIAL = 0
    ENTRY = 1
    BACKGROUND = 2


class EvaluationState(StrEnum):
    WAITING = "waiting"  # For its tasks' content, or behind its team's earlier submission.
    QUEUED = "queued"
    RUNNING = "running"
    SCORING = "scoring"
    FINISHED = "finished"


UNFINISHED = tuple(state for state in EvaluationState if state is not EvaluationState.FINISHED)
"""Listed, because no index serves `state != FINISHED`."""


class RunState(StrEnum):
    PENDING = "pending"
    LEASED = "leased"
    DONE = "done"
    DROPPED = "dropped"  # The evaluation ended without it.


class Evaluation(Table):
    """One run of a submission. Exactly one of them is official, and gives the submission's result.

    It reuses the values of its `source` wherever the model and the training set are the same.
    `slot_seconds` is how long its models held slots, leaving out platform faults and returned
    leases. `advanced_at` is when it entered the queue or last gained a result. `is_unsupported`
    means that it was cancelled because a task cannot be built in its submission's framework, and
    `is_withdrawn` that it was cancelled because a later carry did not choose its submission.
    `is_published` means that it is its submission's result in the latest published ranking.
    `runtime_differs` means that it ran on another runtime than its phase is now pinned to.
    A score's `runtimes` counts its values by runtime: see `competition.queue.values`.

    An official score has an `outdated_at` if it is from other versions of the tasks than the phase
    has now, or from invalid reference data. Only scores from the same versions have the same time.

    On an official evaluation without a score, `outdated_at` or `runtime_differs` means that the
    cause of its failure is gone, and that a new run has yet to replace it.
    """

    __tablename__ = "evaluations"
    __table_args__ = (
        Index(
            "ix_evaluations_official",
            "submission_id",
            unique=True,
            sqlite_where=text("is_official = 1"),
            postgresql_where=text("is_official"),
        ),
        Index(
            "ix_evaluations_ranking",
            "submission_id",
            "is_official",
            "score",
            "standard_error",
            "outdated_at",
        ),
        Index(
            "ix_evaluations_outdated",
            "outdated_at",
            sqlite_where=_IS_OUTDATED,
            postgresql_where=_IS_OUTDATED,
        ),
        Index(
            "ix_evaluations_without_error",
            "is_official",
            sqlite_where=_LACKS_ERROR,
            postgresql_where=_LACKS_ERROR,
        ),
    )

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    source_id: Mapped[int | None] = mapped_column(ForeignKey("evaluations.id"))
    kind: Mapped[Kind]
    is_official: Mapped[bool]
    priority: Mapped[int] = mapped_column(SmallInteger)
    time_limit_seconds: Mapped[float]
    memory_limit_mb: Mapped[int]
    state: Mapped[EvaluationState] = mapped_column(index=True)
    verdict: Mapped[Verdict | None]
    score: Mapped[float | None]
    standard_error: Mapped[float | None]
    seconds: Mapped[float | None]
    slot_seconds: Mapped[float] = mapped_column(default=0, server_default="0")
    is_over_cap: Mapped[bool] = mapped_column(default=False, server_default=false())
    is_unsupported: Mapped[bool] = mapped_column(default=False, server_default=false())
    runtime_differs: Mapped[bool] = mapped_column(default=False, server_default=false())
    is_published: Mapped[bool] = mapped_column(default=False, server_default=false())
    is_withdrawn: Mapped[bool] = mapped_column(default=False, server_default=false())
    runtimes: Mapped[str | None] = mapped_column(deferred=True)
    outdated_at: Mapped[datetime | None]
    advanced_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    unscorable_since: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    submission: Mapped[Submission] = relationship(back_populates="evaluations")
    task_runs: Mapped[list["TaskRun"]] = relationship(
        back_populates="evaluation", order_by="TaskRun.id"
    )

    @property
    def is_owed_a_run(self) -> bool:
        """Whether this official evaluation must run again: it failed, but not by its own fault.

        That is a platform fault, or a failure whose cause is gone.
        """
        is_marked = self.outdated_at is not None or self.runtime_differs
        return self.verdict is Verdict.PLATFORM_FAULT or (is_marked and self.score is None)


class TaskRun(Table):
    """An evaluation's work on one version of one task: what one sandbox may serve.

    `influence` and `diagnostics` are those of `scoring_program`, and come with the score.
    """

    __tablename__ = "task_runs"
    __table_args__ = (UniqueConstraint("evaluation_id", "task_version_id"),)

    evaluation_id: Mapped[int] = mapped_column(ForeignKey("evaluations.id"))
    task_version_id: Mapped[int] = mapped_column(ForeignKey("task_versions.id"), index=True)
    score: Mapped[float | None]
    standard_error: Mapped[float | None]
    influence: Mapped[bytes | None] = mapped_column(deferred=True)
    diagnostics: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    evaluation: Mapped[Evaluation] = relationship(back_populates="task_runs")
    task_version: Mapped[TaskVersion] = relationship()
    model_runs: Mapped[list["ModelRun"]] = relationship(order_by="ModelRun.position")


class ModelRun(Table):
    """One model's lease while it runs, and then its outcome. `faults` counts platform faults.

    `waited_seconds` of the lease went to opening a sandbox. It is None while that goes on.
    """

    __tablename__ = "model_runs"
    __table_args__ = (
        UniqueConstraint("task_run_id", "model"),
        Index(None, "state", "task_run_id", "position"),
    )

    task_run_id: Mapped[int] = mapped_column(ForeignKey("task_runs.id"))
    model: Mapped[str]
    position: Mapped[int]
    state: Mapped[RunState] = mapped_column(default=RunState.PENDING)
    faults: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_token: Mapped[str | None]
    leased_at: Mapped[datetime | None]
    lease_expires_at: Mapped[datetime | None]
    waited_seconds: Mapped[float | None]
    verdict: Mapped[Verdict | None]
    value: Mapped[float | None]
    seconds: Mapped[float | None]
    peak_memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    log: Mapped[str | None] = mapped_column(AnyText, deferred=True)
    error: Mapped[str | None] = mapped_column(AnyText, deferred=True)
    runtime: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    def charged_seconds(self, now: datetime) -> float:
        """What it costs its team if it is cut off now."""
        if self.waited_seconds is None:
            return 0
        held = seconds_held(self.leased_at, self.lease_expires_at, now)
        return max(held - self.waited_seconds, 0)


def seconds_held(leased_at: datetime | None, expires_at: datetime | None, now: datetime) -> float:
    """How long a model has been leased. An outage beyond the lease's end does not count."""
    until = min(now, expires_at or now)
    return max((until - (leased_at or until)).total_seconds(), 0)
