"""Statistics that are worked out in the background, so that a page only has to read them."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import Table


class TaskFitness(Table):
    """The fitness report and chance level of a task's version.

    `report` is a `scoring_program.fitness.Fitness`, and `shuffled` has the scores of shuffled
    values. `chance_95` is null where the metric is undefined.
    """

    __tablename__ = "task_fitness"

    task_version_id: Mapped[int] = mapped_column(
        ForeignKey("task_versions.id", ondelete="CASCADE"), unique=True
    )
    chance_95: Mapped[float | None]
    report: Mapped[dict[str, Any]]
    shuffled: Mapped[bytes | None] = mapped_column(deferred=True)


class Board(Table):
    """Statistics over all of a phase's entries. Scores and ranks are never read from it.

    `fingerprint` identifies the rows from which it was computed. `by_best` and `by_step` are each a
    `BoardStatistics`: of the best entries, and of the Ladder's steps.
    """

    __tablename__ = "boards"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"), unique=True)
    fingerprint: Mapped[str]
    by_best: Mapped[dict[str, Any]]
    by_step: Mapped[dict[str, Any]]
