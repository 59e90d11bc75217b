"""A phase's ranking as it was published, and its revisions."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import AnyText, Table, utc_now


class PublishedRanking(Table):
    """One revision of a phase's published ranking. The first has the `number` 1.

    It never changes, except that the sweep adds `statistics`, a `BoardStatistics`, and that its
    `reason` loses the name of a team whose members have all deleted their accounts. `versions` has
    the ids of its tasks' versions. The other lists have ids of evaluations: `entries` has each
    team's best and every baseline, best first, and `records` those that held the best score for a
    time. `outdated` and `runtime_differs` have those that were so marked when it was published.
    """

    __tablename__ = "published_rankings"
    __table_args__ = (UniqueConstraint("phase_id", "number"),)

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"))
    number: Mapped[int]
    reason: Mapped[str] = mapped_column(AnyText)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    versions: Mapped[list[int]] = mapped_column(JSON)
    entries: Mapped[list[int]] = mapped_column(JSON)
    records: Mapped[list[int]] = mapped_column(JSON)
    outdated: Mapped[list[int]] = mapped_column(JSON)
    runtime_differs: Mapped[list[int]] = mapped_column(JSON)
    statistics: Mapped[dict[str, Any] | None]
