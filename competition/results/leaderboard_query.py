"""Searches and sorts a leaderboard, using only what the viewer can already see."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from competition.base.paging import Paging
from competition.results.entries import Entry
from tasks_data.base.names import name_key

_name_key = lru_cache(maxsize=10_000)(name_key)


class RevisionChoice(BaseModel):
    """Which revision of a published ranking to show. By default the latest."""

    revision: int | None = Field(default=None, ge=1, le=10**6)


class LeaderboardQuery(Paging, RevisionChoice):
    """`sort=task` orders by the score on `task`. The best, the most or the latest come first."""

    search: str = Field(default="", max_length=200)
    sort: Literal["rank", "score", "team", "task", "entries", "last_upload"] = "rank"
    task: str = Field(default="", max_length=200)
    reverse: bool = False

    @property
    def sorts_by_uploads(self) -> bool:
        return self.sort in ("entries", "last_upload")

    def arrange(self, rows: Sequence[Entry]) -> list[Entry]:
        """Search and sort the rows. Ties stay in rank order. Outdated scores are not compared."""
        wanted = name_key(self.search)
        found = [row for row in rows if wanted in _name_key(row.team)] if wanted else list(rows)
        keys: dict[str, Callable[[Entry], Any]] = {
            "team": lambda row: _name_key(row.team),
            "task": lambda row: -(row.tasks.get(self.task) or 0),
            "entries": lambda row: -row.entries,
            "last_upload": lambda row: -(row.last_upload_at or row.submitted_at).timestamp(),
        }
        if self.sort in keys:
            found.sort(key=keys[self.sort])
        if self.reverse:
            found.reverse()
        if self.sort in ("rank", "score", "task"):
            last = sorted((row for row in found if row.is_listed_last), key=keys["team"])
            return [row for row in found if not row.is_listed_last] + last
        return found
