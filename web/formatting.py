"""How values are written on pages."""

from datetime import datetime

import nh3
from flask import Flask
from markdown_it import MarkdownIt
from markupsafe import Markup

from ingestion_program.limits import MB

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for function in (markdown, instant, score, megabytes):
        app.add_template_filter(function)


def markdown(text: str) -> Markup:
    return Markup(nh3.clean(_MARKDOWN.render(text)))


def instant(moment: datetime) -> Markup:
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    text = f"{moment.day} {moment:%b %Y}, {clock} UTC"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), text)


def score(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.2f}"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / MB:,.0f} MB"
