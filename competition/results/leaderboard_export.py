"""A whole leaderboard as a file, with only what the viewer can already see."""

from sqlalchemy.orm import Session

from competition.access.audit import record_download
from competition.access.roles import is_organizer
from competition.base.csv_export import to_csv
from competition.base.download import Download
from competition.infrastructure.platform import Platform
from competition.results.leaderboard import Leaderboard, leaderboard
from competition.tables import Phase, User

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
