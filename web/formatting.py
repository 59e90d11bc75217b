"""Jinja filters and globals that format values for pages."""

from datetime import datetime, timedelta
from urllib.parse import urlencode

from flask import Flask, request, url_for
from markupsafe import Markup

from competition.access.lookup import current_phase
from competition.base.markdown_links import page_key
from competition.queue.frameworks import labels
from competition.results.entries import within_chance
from competition.tables import Competition
from competition.teams.methods import describe_details
from competition.teams.quota import describe_limits
from ingestion_program.contract.limits import MB
from scoring_program.charts import models, plot
from web import charts
from web.context import now, site_url
from web.markdown import Links, render_markdown
from web.pages.times import form_time, zones

_TABS = {
    "rules": "competitions.rules",
    "news": "competitions.announcements",
    "data": "competitions.data",
    "team": "teams.show",
}


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for function in (
        markdown,
        instant,
        day,
        time_until,
        score,
        signed,
        megabytes,
        form_time,
        absolute,
        labels,
        describe_limits,
        describe_details,
    ):
        app.add_template_filter(function)
    app.jinja_env.globals.update(
        current_phase=current_phase,
        zones=zones,
        this_page=this_page,
        charts=charts,
        model_charts=models,
        within_chance=within_chance,
        swatch=plot.swatch,
    )


def markdown(text: str, competition: Competition, key: int | None = None) -> Markup:
    """A competition's text. It links to its pages by title or file, and to its tabs by name."""
    slug = competition.slug
    targets = {name: url_for(endpoint, slug=slug) for name, endpoint in _TABS.items()}
    if phase := current_phase(competition, now()):
        targets["leaderboard"] = url_for("results.show", slug=slug, phase_slug=phase.slug)
        targets["submissions"] = url_for("submissions.index", slug=slug, phase_slug=phase.slug)
    by_title = {"": targets["rules"]} | {
        page.title: url_for("competitions.page", slug=slug, position=page.position)
        for page in competition.pages
    }
    targets |= {page_key(title): url for title, url in by_title.items() if title}
    files = competition.page_files.items()
    targets |= {name: by_title[title] for name, title in files if title in by_title}
    images = {
        i.name: url_for("competitions.image", slug=slug, name=i.name) for i in competition.images
    }
    links = Links(request.script_root, tuple(targets.items()), tuple(images.items()))
    return render_markdown(text, links, key)


def absolute(path: str) -> str:
    """The full URL of a path from `url_for`, for people to copy."""
    return site_url() + path.removeprefix(request.script_root)


def instant(moment: datetime) -> Markup:
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    text = f"{moment.day} {moment:%b %Y}, {clock} UTC"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), text)


def day(moment: datetime) -> Markup:
    """A date for a crowded table, with the time in its tooltip."""
    attributes = f'datetime="{moment.isoformat()}" title="{moment:%H:%M} UTC"'
    return Markup(f"<time {attributes}>{moment.day} {moment:%b %Y}</time>")


def time_until(moment: datetime, now: datetime) -> str:
    """Such as "in 3 days". Rounded down, so that nobody counts on time that they do not have."""
    for unit in ("days", "hours", "minutes"):
        if (count := (moment - now) // timedelta(**{unit: 1})) >= 2:
            return f"in {count} {unit}"
    return "in a moment"


def this_page(**changes: object) -> str:
    """The current page's query string with these arguments changed. None removes one."""
    arguments = request.args.to_dict() | changes
    return "?" + urlencode({name: value for name, value in arguments.items() if value is not None})


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def score(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.2f}"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / MB:,.0f} MB"
