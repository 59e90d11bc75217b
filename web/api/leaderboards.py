"""API routes for leaderboards, comparing two phases, and the archive of results."""

from flask import Response, jsonify

from api_models.base import PageNumbers, ResponseModel
from api_models.leaderboards import Entry, LeaderboardPage
from competition import tables
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.results import entries, leaderboard_export, phase_comparison
from competition.results import leaderboard as boards
from competition.results.archive import download_results
from competition.results.leaderboard_export import leaderboard_csv
from competition.results.leaderboard_pages import BoardPage, board_access
from competition.results.leaderboard_query import LeaderboardQuery, RevisionChoice
from web.api.routing import COMPETITION, NOT_MODIFIED, PHASE, Routes, optional_caller
from web.context import db_session, platform
from web.revalidation import Body, respond
from web.transfers import send

routes = Routes("leaderboards")


class Shift(ResponseModel):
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


def leaderboard_response(
    board: boards.Leaderboard, page: Paged[entries.Entry], baselines: list[entries.Entry]
) -> LeaderboardPage:
    """The response for a board and one page of its entries."""
    listed = {"entries": page.items, "baselines": baselines}
    return LeaderboardPage.model_validate(vars(board) | vars(page) | listed)


@routes.get(
    f"{PHASE}/leaderboard",
    query=LeaderboardQuery,
    gives=LeaderboardPage,
    public=True,
    other_statuses=NOT_MODIFIED,
)
def get_leaderboard(slug: str, phase_slug: str, query: LeaderboardQuery) -> Response:
    """Read a phase's leaderboard."""
    access = board_access(db_session(), optional_caller(), slug, phase_slug)
    page = BoardPage(db_session(), access, query, baselines_apart=True)

    def render() -> Body:
        content = leaderboard_response(page.board, page.rows, page.baselines)
        return Body.of(jsonify(content.model_dump(mode="json")).get_data())

    body = page.remember("json", render)
    return respond(body, "application/json", may_be_stored=access.is_public)


@routes.get(f"{PHASE}/leaderboard.csv", query=RevisionChoice, sends="text/csv", public=True)
def export_leaderboard(slug: str, phase_slug: str, query: RevisionChoice) -> Response:
    """Download a phase's whole leaderboard."""
    phase = _phase(slug, phase_slug)
    board = leaderboard_export.export_leaderboard(
        db_session(), platform(), optional_caller(), phase, query.revision
    )
    return send(leaderboard_csv(board, f"{slug}-{phase_slug}-leaderboard.csv"))


@routes.get(f"{PHASE}/comparison", query=Paging, gives=Comparison, public=True)
def compare(slug: str, phase_slug: str, query: Paging) -> dict[str, object]:
    """Compare a phase's scores with those of the phase before it."""
    found = phase_comparison.compare_phases(
        db_session(), optional_caller(), _phase(slug, phase_slug)
    )
    return vars(found) | vars(query.of_list(found.shifts))


@routes.get(f"{COMPETITION}/results.zip", sends="application/zip", public=True)
def results_archive(slug: str) -> Response:
    """Download the published results, to cite and to check."""
    return send(download_results(db_session(), platform(), optional_caller(), slug))


def _phase(slug: str, phase_slug: str) -> tables.Phase:
    return visible_phase(db_session(), optional_caller(), slug, phase_slug)
