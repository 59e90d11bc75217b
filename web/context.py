"""What a view has at hand: the platform, a reading session, the viewer and the time."""

from datetime import UTC, datetime

from flask import Flask, current_app, g
from flask_security import current_user
from sqlalchemy.orm import Session

from competition.heartbeats import Fleet, live_fleet
from competition.platform import Platform
from competition.tables import User


def install(app: Flask, platform: Platform) -> None:
    app.extensions["platform"] = platform
    app.teardown_appcontext(_close_session)
    app.context_processor(lambda: {"now": now(), "fleet": fleet()})


def platform() -> Platform:
    return current_app.extensions["platform"]


def records() -> Session:
    if "records" not in g:
        g.records = platform().reading()
    return g.records


def viewer() -> User | None:
    """Whoever the session cookie names. The API never asks."""
    return current_user if current_user.is_authenticated else None


def now() -> datetime:
    return datetime.now(UTC)


def fleet() -> Fleet:
    return live_fleet(records())


def _close_session(_error: BaseException | None) -> None:
    if session := g.pop("records", None):
        session.close()
