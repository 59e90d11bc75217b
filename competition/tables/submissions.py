"""Uploads to a phase."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import AnyText, Table
from competition.tables.competitions import Phase
from competition.tables.teams import Team
from tasks_data.runtime.frameworks import Framework

if TYPE_CHECKING:
    from competition.tables.evaluations import Evaluation


class Charge(StrEnum):
    """What a submission costs its team's quota."""

    RESERVED = "reserved"
    SPENT = "spent"
    FREE = "free"


class Submission(Table):
    """A team's upload or, with no team, a baseline. `digest` names its zip in the store.

    `disqualified` holds the organizers' reason. `is_picked` marks it for the next phase.
    `is_step` is the Ladder's decision, null until it is made, and `step_basis` names the two
    evaluations that it compared. `method` is a `competition.specs.methods.Method`. The sweep
    computes the `fingerprint` of its code.
    """

    __tablename__ = "submissions"
    __table_args__ = (
        Index(None, "phase_id", "team_id"),
        # It holds all that a leaderboard asks of the many submissions that it does not show.
        Index(
            "ix_submissions_ranking",
            "phase_id",
            "team_id",
            "submitted_at",
            "disqualified",
            "is_step",
        ),
    )

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"))
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str] = mapped_column(AnyText)
    digest: Mapped[str]
    framework: Mapped[Framework] = mapped_column(
        default=Framework.TENSORFLOW, server_default="tensorflow"
    )
    submitted_at: Mapped[datetime]
    charge: Mapped[Charge]
    is_picked: Mapped[bool] = mapped_column(default=False)
    carried_from_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"))
    disqualified: Mapped[str | None]
    is_step: Mapped[bool | None]
    step_basis: Mapped[str | None]
    method: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    fingerprint: Mapped[str | None] = mapped_column(index=True)

    phase: Mapped[Phase] = relationship()
    team: Mapped[Team | None] = relationship()
    evaluations: Mapped[list["Evaluation"]] = relationship(
        back_populates="submission", order_by="Evaluation.id"
    )

    @property
    def official(self) -> "Evaluation":
        return next(evaluation for evaluation in self.evaluations if evaluation.is_official)
