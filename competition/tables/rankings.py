"""A phase's ranking as it was published, and its revisions."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from competition.tables.base import AnyText, Table, utc_now


class PublishedRanking(Table):
    """Never changes, except that the sweep adds its `statistics`, a `BoardStatistics`.

    `versions` are those of its tasks. The other lists are of evaluations: `entries` has each team's
    best and every baseline, best first, and `records` those that led for a time. `outdated` and
    `runtime_differs` have those that carried these marks. The first ranking has the `number` 1.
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
