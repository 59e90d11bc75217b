"""Puts the site together."""

from apiflask import APIFlask
from flask_bootstrap import Bootstrap5
from werkzeug.routing import BaseConverter

from competition.plan import SLUG_PATTERN
from competition.platform import Platform
from competition.settings import Settings
from web import context, errors, formatting, login, protection
from web.api import routes as api
from web.pages import competitions, home, signup, submissions


class _SlugConverter(BaseConverter):
    regex = SLUG_PATTERN


def create_app(settings: Settings) -> APIFlask:
    """The app opens its own `Platform`, so create it after any fork."""
    app = APIFlask(
        "web", title="PGDL", version="1", spec_path="/api/v1/openapi.json", docs_path=None
    )
    platform = Platform(settings)
    app.config.update(SECRET_KEY=platform.secret_key, BOOTSTRAP_SERVE_LOCAL=True)
    app.url_map.converters["slug"] = _SlugConverter
    Bootstrap5(app)
    context.install(app, platform)
    protection.install(app, cookieless=api.blueprint)
    login.install(app)
    errors.install(app)
    formatting.install(app)
    for views in (home, signup, competitions, submissions, api):
        app.register_blueprint(views.blueprint)
    return app
