"""Statistics that are worked out in the background, so that a page only has to read them."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import Table


class TaskFitness(Table):
    """`report` is a `scoring_program.fitness.Fitness`, and `shuffled` the scores of chance.

    Where the metric is undefined there is no chance level.
    """

    __tablename__ = "task_fitness"

    task_version_id: Mapped[int] = mapped_column(
        ForeignKey("task_versions.id", ondelete="CASCADE"), unique=True
    )
    chance_95: Mapped[float | None]
    report: Mapped[dict[str, Any]]
    shuffled: Mapped[bytes | None] = mapped_column(deferred=True)


class Board(Table):
    """What takes all of a phase's entries to work out. Scores and ranks are never read from it.

    `fingerprint` names the records from which it was made. `by_best` and `by_step` are each a
    `BoardStatistics`: of the best entries, and of the Ladder's steps.
    """

    __tablename__ = "boards"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"), unique=True)
    fingerprint: Mapped[str]
    by_best: Mapped[dict[str, Any]]
    by_step: Mapped[dict[str, Any]]
