"""A competition's public pages."""

from typing import Any

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue
from flask_login import login_required

from competition.access.roles import membership_of, team_of, visible_competition
from competition.base.paging import Paging
from competition.organizing.images import find_image
from competition.organizing.pages import find_page, list_announcements
from competition.results.archive import download_results, results_fingerprint
from competition.tables import Competition
from competition.tasks.downloads import download_task, list_tasks
from competition.teams.rules import accept_rules, must_accept_rules, rules_history
from web.context import current_user, db_session, platform, viewer
from web.images import send_image
from web.pages.forms import flash_and_redirect, paging, read_rules_version, show_errors_on
from web.transfers import send

blueprint = Blueprint("competitions", __name__, url_prefix="/competitions/<slug:slug>")


@blueprint.get("/", defaults={"position": 0})
@blueprint.get("/pages/<int:position>")
def page(slug: str, position: int) -> str:
    competition = visible_competition(db_session(), viewer(), slug)
    return _render(
        "page.html",
        slug,
        page=find_page(competition, position) if position or competition.pages else None,
        latest=list_announcements(db_session(), viewer(), slug, Paging(per_page=1)).items,
    )


@blueprint.get("/rules")
def rules(slug: str) -> str:
    return _render("rules.html", slug, versions=rules_history(db_session(), viewer(), slug))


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


@blueprint.app_template_global()
def has_rules_to_accept(competition: Competition) -> bool:
    if not competition.rules:
        return False
    return must_accept_rules(competition, membership_of(db_session(), viewer(), competition))


@blueprint.get("/announcements")
def announcements(slug: str) -> str:
    found = list_announcements(db_session(), viewer(), slug, paging())
    return _render("announcements.html", slug, announcements=found)


@blueprint.get("/data")
def data(slug: str) -> str:
    tasks = list_tasks(db_session(), viewer(), slug, as_participant=True)
    team = team_of(db_session(), viewer(), visible_competition(db_session(), viewer(), slug))
    return _render("data.html", slug, tasks=tasks, team=team)


@blueprint.get("/tasks/<int:task_id>/archive")
@login_required
def task(slug: str, task_id: int) -> Response:
    return send(download_task(db_session(), platform(), current_user(), slug, task_id))


def _render(template: str, slug: str, **values: Any) -> str:
    competition = visible_competition(db_session(), viewer(), slug)
    return render_template(template, competition=competition, **values)
