"""The URL prefix and the render function of the organizers' pages."""

from typing import Any

from flask import render_template

from competition.access.roles import organized_competition
from web.context import current_user, db_session

PREFIX = "/competitions/<slug:slug>/organize"


def render(template: str, slug: str, **values: Any) -> str:
    competition = organized_competition(db_session(), current_user(), slug)
    return render_template(f"organize/{template}", competition=competition, **values)
