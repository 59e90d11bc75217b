"""The pages for leaderboards, their exports, comparing two phases and a team's history."""

from flask import Blueprint, Response, render_template, request
from flask_login import login_required

from competition.access.roles import visible_phase
from competition.base.download import Download
from competition.base.paging import Paging
from competition.results.history import team_history
from competition.results.leaderboard import Leaderboard
from competition.results.leaderboard_export import export_leaderboard, leaderboard_csv
from competition.results.leaderboard_pages import BoardPage, board_access
from competition.results.leaderboard_query import LeaderboardQuery, RevisionChoice
from competition.results.phase_comparison import compare_phases
from web.api.leaderboards import leaderboard_response
from web.context import as_participant, current_path, current_user, db_session, platform, viewer
from web.pages.forms import paging, parse_query
from web.revalidation import Body, cached_layout, render_body, respond
from web.transfers import send

blueprint = Blueprint(
    "results", __name__, url_prefix="/competitions/<slug:slug>/phases/<slug:phase_slug>"
)

_ROWS_PER_PAGE = 25


@blueprint.get("/leaderboard")
def show(slug: str, phase_slug: str) -> Response:
    access = board_access(db_session(), viewer(), slug, phase_slug, as_participant=as_participant())
    query = parse_query(LeaderboardQuery, per_page=_ROWS_PER_PAGE)
    page = BoardPage(db_session(), access, query)
    has_rank = page.own_rank is not None

    def render_layout() -> Body:
        return render_body("leaderboard.html", competition=page.phase.competition, phase=page.phase)

    def render_standings() -> Body:
        shown = {"phase": page.phase, "board": page.board, "rows": page.rows}
        return render_body("standings.html", query=query, has_rank=has_rank, **shown)

    key = current_path(), request.query_string, has_rank
    return respond(
        cached_layout(render_layout),
        "text/html",
        may_be_stored=access.is_public,
        standings=page.remember(key, render_standings),
        rank=Body.of(str(page.own_rank).encode()),
    )


@blueprint.get("/leaderboard.csv")
def export_csv(slug: str, phase_slug: str) -> Response:
    return send(leaderboard_csv(_board(slug, phase_slug), f"{slug}-{phase_slug}-leaderboard.csv"))


@blueprint.get("/leaderboard.json")
def export_json(slug: str, phase_slug: str) -> Response:
    board = _board(slug, phase_slug)
    whole = Paging.model_construct(per_page=max(len(board.entries), 1)).of_list(board.entries)
    content = leaderboard_response(board, whole, board.baselines).model_dump_json(indent=1).encode()
    return send(Download(f"{slug}-{phase_slug}-leaderboard.json", [content]))


@blueprint.get("/comparison")
def comparison(slug: str, phase_slug: str) -> str:
    phase = visible_phase(db_session(), viewer(), slug, phase_slug)
    found = compare_phases(db_session(), viewer(), phase, as_participant=as_participant())
    return render_template(
        "comparison.html",
        competition=phase.competition,
        phase=phase,
        comparison=found,
        shifts=paging().of_list(found.shifts),
    )


@blueprint.get("/teams/<int:team_id>/history")
@login_required
def history(slug: str, phase_slug: str, team_id: int) -> str:
    phase = visible_phase(db_session(), current_user(), slug, phase_slug)
    found = team_history(
        db_session(), current_user(), phase, team_id, as_participant=as_participant()
    )
    return render_template(
        "history.html",
        competition=phase.competition,
        phase=phase,
        team_id=team_id,
        history=found,
        attempts=paging().of_list(found.submissions[::-1]),
    )


def _board(slug: str, phase_slug: str) -> Leaderboard:
    phase = visible_phase(db_session(), viewer(), slug, phase_slug)
    revision = parse_query(RevisionChoice).revision
    return export_leaderboard(
        db_session(), platform(), viewer(), phase, revision, as_participant=as_participant()
    )
