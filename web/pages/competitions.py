"""A competition's public pages."""

from flask import Blueprint, abort, render_template

from competition.leaderboard import leaderboard as rank
from competition.lookup import current_phase, find_competition, find_phase
from web.context import now, records, viewer

blueprint = Blueprint("competitions", __name__, url_prefix="/competitions/<slug:slug>")


@blueprint.get("/", defaults={"position": 0})
@blueprint.get("/pages/<int:position>")
def page(slug: str, position: int) -> str:
    competition = find_competition(records(), slug)
    page = next((page for page in competition.pages if page.position == position), None)
    if position and page is None:
        abort(404)
    return render_template("page.html", phase=current_phase(competition, now()), page=page)


@blueprint.get("/phases/<slug:phase_slug>/leaderboard")
def leaderboard(slug: str, phase_slug: str) -> str:
    phase = find_phase(records(), slug, phase_slug)
    return render_template("leaderboard.html", phase=phase, board=rank(records(), viewer(), phase))
