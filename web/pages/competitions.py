"""A competition's public pages."""

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue
from flask_login import login_required

from competition.access.roles import team_of, visible_competition
from competition.base.paging import Paging
from competition.organizing.images import find_image
from competition.organizing.pages import find_page, list_announcements
from competition.results.archive import download_results, results_fingerprint
from competition.tables import Competition
from competition.tasks.downloads import download_task, list_tasks
from competition.teams.rules import (
    accept_rules,
    has_rules_to_accept,
    rules_history,
)
from web.context import current_user, db_session, platform, viewer
from web.images import send_image
from web.pages.forms import flash_and_redirect, paging, read_rules_version, show_errors_on
from web.transfers import send

blueprint = Blueprint("competitions", __name__, url_prefix="/competitions/<slug:slug>")


@blueprint.get("/", defaults={"position": 0})
@blueprint.get("/pages/<int:position>")
def page(slug: str, position: int) -> str:
    competition = _competition(slug)
    return render_template(
        "page.html",
        competition=competition,
        page=find_page(competition, position) if position or competition.pages else None,
        latest=list_announcements(db_session(), competition, Paging(per_page=1)).items,
    )


@blueprint.get("/rules")
def rules(slug: str) -> str:
    competition = _competition(slug)
    versions = rules_history(db_session(), competition)
    return render_template("rules.html", competition=competition, versions=versions)


@blueprint.post("/rules")
@login_required
@show_errors_on(rules)
def accept_changed_rules(slug: str) -> ResponseReturnValue:
    accept_rules(platform(), current_user(), slug, read_rules_version())
    return flash_and_redirect("You have accepted the rules.", ".rules", slug=slug)


@blueprint.get("/images/<name>")
def image(slug: str, name: str) -> Response:
    return send_image(find_image(db_session(), viewer(), slug, name))


@blueprint.get("/results.zip")
def results_archive(slug: str) -> Response:
    return send(download_results(db_session(), platform(), viewer(), slug))


@blueprint.get("/results-fingerprint")
def fingerprint(slug: str) -> Response:
    found = results_fingerprint(db_session(), platform(), viewer(), slug)
    return Response(found + "\n", mimetype="text/plain")


@blueprint.app_template_global("has_rules_to_accept")
def _viewer_has_rules_to_accept(competition: Competition) -> bool:
    return has_rules_to_accept(db_session(), viewer(), competition)


@blueprint.get("/announcements")
def announcements(slug: str) -> str:
    competition = _competition(slug)
    found = list_announcements(db_session(), competition, paging())
    return render_template("announcements.html", competition=competition, announcements=found)


@blueprint.get("/data")
def data(slug: str) -> str:
    competition = _competition(slug)
    tasks = list_tasks(db_session(), viewer(), slug, as_participant=True)
    team = team_of(db_session(), viewer(), competition)
    return render_template("data.html", competition=competition, tasks=tasks, team=team)


@blueprint.get("/tasks/<int:task_id>/archive")
@login_required
def task(slug: str, task_id: int) -> Response:
    return send(download_task(db_session(), platform(), current_user(), slug, task_id))


def _competition(slug: str) -> Competition:
    return visible_competition(db_session(), viewer(), slug)
