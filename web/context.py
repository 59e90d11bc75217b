"""What a view has at hand: the platform, a reading session, the viewer and the time."""

from datetime import UTC, datetime

from flask import Flask, current_app, g, request, session
from flask_security import current_user
from sqlalchemy.orm import Session

from competition.access.roles import is_organizer
from competition.infrastructure.database import begin_snapshot, close_reader
from competition.infrastructure.platform import Platform
from competition.queue.heartbeats import Fleet, live_fleet
from competition.tables import Competition, User

AS_PARTICIPANT = "as_participant"


def install(app: Flask, platform: Platform) -> None:
    app.extensions["platform"] = platform
    app.teardown_appcontext(_close_session)
    app.context_processor(lambda: {"now": now(), "fleet": fleet()})
    app.jinja_env.globals.update(
        organizes=organizes,
        as_participant=as_participant,
        sends_mail=bool(platform.settings.smtp_url),
    )


def platform() -> Platform:
    return current_app.extensions["platform"]


def records() -> Session:
    """One snapshot for a request that only reads.

    Any other may take hours to arrive, so it gets its snapshot from `fresh_records`.
    """
    if "records" not in g:
        g.records = platform().reading()
        if request.method in ("GET", "HEAD"):
            begin_snapshot(g.records)
    return g.records


def fresh_records() -> Session:
    """A new snapshot, from which a request that may have written makes its answer."""
    begin_snapshot(records())
    return records()


def viewer() -> User | None:
    """Whoever the session cookie names. The API never asks."""
    return current_user if current_user.is_authenticated else None


def as_participant() -> bool:
    """Whether an organizer has asked to see the public pages as others do."""
    return AS_PARTICIPANT in session


def organizes(competition: Competition) -> bool:
    """Whether to show organizers' links. It grants nothing."""
    return not as_participant() and is_organizer(records(), viewer(), competition)


def client() -> str:
    return request.remote_addr or ""


def now() -> datetime:
    return datetime.now(UTC)


def fleet() -> Fleet:
    return live_fleet(records())


def _close_session(_error: BaseException | None) -> None:
    if reader := g.pop("records", None):
        close_reader(reader)
