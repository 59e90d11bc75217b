"""Per-request values for views: the platform, a database session, the viewer and the time."""

from datetime import UTC, datetime

import flask_login
from flask import Flask, current_app, g, request, session
from sqlalchemy.orm import Session
from werkzeug.local import LocalProxy

from competition.access.roles import is_organizer
from competition.infrastructure.database import begin_snapshot, close_reader
from competition.infrastructure.platform import Platform
from competition.infrastructure.read_cache import site_state
from competition.queue.heartbeats import Fleet, live_fleet
from competition.tables import Competition, User

AS_PARTICIPANT = "as_participant"


def install(app: Flask, platform: Platform) -> None:
    app.extensions["platform"] = platform
    app.teardown_appcontext(_close_session)
    app.context_processor(lambda: {"now": now(), "fleet": LocalProxy(fleet)})
    app.jinja_env.globals.update(
        viewer=viewer,
        site_state=lambda: site_state(db_session()),
        organizes=organizes,
        as_participant=as_participant,
        current_path=current_path,
        site_url=site_url,
        sends_mail=bool(platform.settings.smtp_url),
        provider=platform.settings.oidc_issuer and platform.settings.oidc_name,
    )


def platform() -> Platform:
    return current_app.extensions["platform"]


def db_session() -> Session:
    """The request's read-only database session. A GET or HEAD reads from one snapshot.

    Another request's body may take hours to arrive, so it takes a snapshot by `fresh_db_session`.
    """
    if "db_session" not in g:
        g.db_session = platform().reading()
        if request.method in ("GET", "HEAD"):
            begin_snapshot(g.db_session)
    return g.db_session


def fresh_db_session() -> Session:
    """The same session on a new snapshot, which includes what this request has written."""
    begin_snapshot(db_session())
    return db_session()


def viewer() -> User | None:
    """The signed-in user of a page, if any. The API ignores cookies, and never calls this."""
    return current_user() if flask_login.current_user.is_authenticated else None


def current_user() -> User:
    """The signed-in user, in a view that requires one."""
    return flask_login.current_user.user


def as_participant() -> bool:
    """Whether an organizer has asked to see the public pages as others do."""
    return AS_PARTICIPANT in session


def organizes(competition: Competition) -> bool:
    """Whether to show organizers' links. It grants nothing."""
    return not as_participant() and is_organizer(db_session(), viewer(), competition)


def current_path() -> str:
    """This page's path, as `url_for` gives it: with the sub-path under which the site is."""
    return request.script_root + request.path


def site_url() -> str:
    """The site's public address, without a last slash."""
    return platform().settings.public_url or request.url_root.rstrip("/")


def client_address() -> str:
    return request.remote_addr or ""


def now() -> datetime:
    return datetime.now(UTC)


def fleet() -> Fleet:
    if "fleet" not in g:
        g.fleet = live_fleet(db_session())
    return g.fleet


def _close_session(_error: BaseException | None) -> None:
    if reader := g.pop("db_session", None):
        close_reader(reader)
