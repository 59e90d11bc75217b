"""A competition's public pages."""

from typing import Any

from flask import Blueprint, Response, render_template
from flask_login import login_required

from competition.access.roles import team_of, visible_competition
from competition.base.paging import Paging
from competition.organizing.pages import find_page, list_announcements
from competition.tasks.downloads import download_task, list_tasks
from web.context import current_user, db_session, platform, viewer
from web.pages.forms import paging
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
    return _render("rules.html", slug)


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
