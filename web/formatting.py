"""How values are written on pages."""

from datetime import datetime

from flask import Flask, request
from markupsafe import Markup

from competition.lookup import current_phase
from ingestion_program.limits import MB
from web.context import platform
from web.markdown import markdown
from web.pages.times import form_time, zones


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for function in (markdown, instant, score, megabytes, form_time, absolute):
        app.add_template_filter(function)
    app.jinja_env.globals.update(current_phase=current_phase, zones=zones)


def absolute(path: str) -> str:
    """An address for people to copy."""
    return str(platform().settings.site_url or request.url_root).rstrip("/") + path


def instant(moment: datetime) -> Markup:
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    text = f"{moment.day} {moment:%b %Y}, {clock} UTC"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), text)


def score(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.2f}"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / MB:,.0f} MB"
