"""Leaderboards, and one phase's against another's. `docs/api.md` explains each field."""

from datetime import datetime

from flask import Response

from competition import tables
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.results import entries, leaderboard_query, phase_comparison
from competition.results import leaderboard as boards
from competition.results.leaderboard_query import LeaderboardQuery, RevisionChoice, leaderboard_csv
from competition.statistics.publication import Publication
from tasks_data.runtime.frameworks import Framework
from web.api.routing import PHASE, Answer, PageNumbers, Routes, optional_caller
from web.context import db_session, platform
from web.transfers import send

routes = Routes("leaderboards")


class Entry(Answer):
    rank: int | None
    team: str
    score: float | None
    tasks: dict[str, float | None]
    submitted_at: datetime
    submission_id: int | None
    team_id: int | None
    standard_error: float | None
    task_standard_errors: dict[str, float | None]
    within_chance: bool | None
    best_rank: int | None
    worst_rank: int | None
    ties_leader: bool | None
    entries: int
    last_upload_at: datetime | None
    is_baseline: bool
    is_outdated: bool
    runtime_differs: bool
    framework: Framework


class Leaderboard(PageNumbers):
    sealed: bool
    rescoring: int
    tasks: list[str]
    entries: list[Entry]
    baselines: list[Entry]
    ladder: bool
    chance_95: float | None
    task_chance_95: dict[str, float | None]
    records: list[boards.Record]
    revision: int | None
    revisions: list[Publication]
    is_being_revised: bool


class Shift(Answer):
    team: str
    before: Entry
    after: Entry
    is_same_program: bool
    name: str | None
    change: float | None
    percent_change: float | None


class Comparison(PageNumbers):
    before: str
    after: str
    is_published: bool
    items: list[Shift]


def leaderboard_answer(board: boards.Leaderboard, page: Paged[entries.Entry]) -> Leaderboard:
    listed = {"entries": page.items, "baselines": board.baselines}
    return Leaderboard.model_validate(vars(board) | vars(page) | listed)


@routes.get(f"{PHASE}/leaderboard", query=LeaderboardQuery, gives=Leaderboard, public=True)
def get_leaderboard(slug: str, phase_slug: str, query: LeaderboardQuery) -> Leaderboard:
    """Read a phase's leaderboard."""
    board = boards.leaderboard(
        db_session(), optional_caller(), _phase(slug, phase_slug), query.revision
    )
    return leaderboard_answer(board, query.of_list(query.arrange(board.entries)))


@routes.get(f"{PHASE}/leaderboard.csv", query=RevisionChoice, sends="text/csv", public=True)
def export_leaderboard(slug: str, phase_slug: str, query: RevisionChoice) -> Response:
    """Download a phase's whole leaderboard."""
    phase = _phase(slug, phase_slug)
    board = leaderboard_query.export_leaderboard(
        db_session(), platform(), optional_caller(), phase, query.revision
    )
    return send(leaderboard_csv(board, f"{slug}-{phase_slug}-leaderboard.csv"))


@routes.get(f"{PHASE}/comparison", query=Paging, gives=Comparison, public=True)
def compare(slug: str, phase_slug: str, query: Paging) -> dict[str, object]:
    """Set a phase's scores against those of the phase before it."""
    found = phase_comparison.compare_phases(
        db_session(), optional_caller(), _phase(slug, phase_slug)
    )
    return vars(found) | vars(query.of_list(found.shifts))


def _phase(slug: str, phase_slug: str) -> tables.Phase:
    return visible_phase(db_session(), optional_caller(), slug, phase_slug)
