"""Searches, sorts and exports a leaderboard, using only what the viewer can already see."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from competition.access.audit import record_download
from competition.access.roles import is_organizer
from competition.base.csv_export import to_csv
from competition.base.download import Download
from competition.base.paging import Paging
from competition.infrastructure.platform import Platform
from competition.results.entries import Entry
from competition.results.leaderboard import Leaderboard, leaderboard
from competition.tables import Phase, User
from tasks_data.base.names import name_key

_name_key = lru_cache(maxsize=10_000)(name_key)

_METHOD_COLUMNS = ("description", "affiliations", "paper_url", "code_url")
_COLUMNS = (
    "rank",
    "best_rank",
    "worst_rank",
    "ties_leader",
    "team",
    "score",
    "standard_error",
    "within_chance",
    "entries",
)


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


def export_leaderboard(
    session: Session,
    platform: Platform,
    viewer: User | None,
    phase: Phase,
    revision: int | None,
    *,
    as_participant: bool = False,
) -> Leaderboard:
    """The whole board, for a file. An organizer's export is logged; anyone else's is public."""
    board = leaderboard(session, viewer, phase, revision, as_participant=as_participant)
    if viewer and is_organizer(session, viewer, phase.competition):
        action = f"Exported the leaderboard of {phase.title}."
        record_download(platform, viewer, phase.competition, action)
    return board


def leaderboard_csv(board: Leaderboard, filename: str) -> Download:
    """The leaderboard as a CSV file. Baselines and outdated entries have no rank."""
    by_task = [f"{task} {what}" for task in board.tasks for what in ("score", "standard_error")]
    header = [*_COLUMNS, "chance_95", "submitted_at", "last_upload_at", *by_task]
    header += ["is_outdated", "framework", "runtime_differs", "is_baseline", "revision"]
    header += _METHOD_COLUMNS
    rows = (
        [
            *(getattr(row, column) for column in _COLUMNS),
            board.chance_95,
            *(time and time.isoformat() for time in (row.submitted_at, row.last_upload_at)),
            *(of.get(task) for task in board.tasks for of in (row.tasks, row.task_standard_errors)),
            row.is_outdated,
            row.framework,
            row.runtime_differs,
            row.is_baseline,
            board.revision,
            *(getattr(row.method, column) for column in _METHOD_COLUMNS),
        ]
        for row in board.rows
    )
    return Download(filename, [to_csv(header, rows)])
