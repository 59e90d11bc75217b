"""The Flask application factory."""

from typing import Any

import structlog
from apiflask import APIFlask
from flask import request
from flask_bootstrap import Bootstrap5
from werkzeug.routing import BaseConverter, IntegerConverter

from competition.infrastructure.settings import Settings
from competition.specs.fields import SLUG_PATTERN
from competition.upgrade.opening import open_platform
from web import api, context, errors, formatting, login, oidc, pages, protection, proxies
from web.api.description import complete_description

# Enough for the requests that run at once: opening a connection costs more than most of them do.
_KEPT_CONNECTIONS = 20

log = structlog.get_logger()


class _SlugConverter(BaseConverter):
    regex = SLUG_PATTERN


class _IdConverter(IntegerConverter):
    regex = "[0-9]{1,9}"  # What fits a database's integer.


class _App(APIFlask):
    def log_exception(self, exc_info: Any) -> None:
        """Log the route's pattern, not the path, which may hold an invitation or a mailed link."""
        ids = {k: v for k, v in (request.view_args or {}).items() if isinstance(v, int)}
        log.error("a request failed", route=str(request.url_rule), exc_info=exc_info, **ids)


def create_app(settings: Settings) -> APIFlask:
    """Build the site. It opens its own `Platform`, so call this after any fork."""
    app = _App("web", title="PGDL", version="1", spec_path="/api/v1/openapi.json", docs_path=None)
    platform = open_platform(settings, kept_connections=_KEPT_CONNECTIONS)
    app.config.update(SECRET_KEY=platform.secret_key, BOOTSTRAP_SERVE_LOCAL=True)
    app.url_map.converters.update(slug=_SlugConverter, int=_IdConverter)
    Bootstrap5(app)
    context.install(app, platform)
    proxies.install(app, settings)
    protection.install(app, settings, cookieless=[*api.BLUEPRINTS, pages.unsubscribe.blueprint])
    login.install(app)
    oidc.install(app, settings)
    errors.install(app)
    formatting.install(app)
    for blueprint in (*pages.BLUEPRINTS, *api.BLUEPRINTS):
        app.register_blueprint(blueprint)
    app.spec_processor(complete_description)
    return app
