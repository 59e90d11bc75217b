"""Which workers are alive, and whose turn it is to sweep."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from competition.database import database_now
from competition.platform import Platform
from competition.tables import Worker

SILENCE = timedelta(seconds=30)
SWEEP_TURN = timedelta(seconds=5)
REMEMBERED = timedelta(days=7)
"""How long a worker that died or withdrew stays on the organizers' page."""


@dataclass(frozen=True)
class Fleet:
    """`slots` leaves out those of workers in trouble."""

    slots: int
    has_unsandboxed_worker: bool


@dataclass(frozen=True)
class Condition:
    """What a worker says of itself. See `Worker`."""

    version: str | None = None
    gpus: str | None = None
    free_disk_bytes: int | None = None
    cache_bytes: int | None = None
    trouble: str | None = None
    has_left: bool = False


def beat(
    platform: Platform, name: str, sandbox: str, slots: int, condition: Condition | None = None
) -> None:
    """Count a worker as alive for the next `SILENCE`."""
    with platform.writing() as session:
        now, execute = database_now(session), session.connection().execute
        row = vars(condition or Condition()) | {"sandbox": sandbox, "slots": slots, "seen_at": now}
        if not execute(update(Worker).filter_by(name=name), row).rowcount:
            execute(insert(Worker), row | {"name": name})
            execute(delete(Worker).where(Worker.seen_at < now - REMEMBERED))


def take_sweep(platform: Platform, name: str) -> bool:
    """Whether this worker is to sweep now, so that a hundred sweep about as often as one."""
    with platform.reading() as session:
        now = database_now(session)
        by_another = exists().where(Worker.name != name, Worker.swept_at > now - SWEEP_TURN)
        if session.scalar(select(by_another)):
            return False
    with platform.writing() as session:
        session.execute(update(Worker).filter_by(name=name).values(swept_at=now))
    return True


def sign_off(platform: Platform, name: str) -> None:
    with platform.writing() as session:
        session.execute(delete(Worker).filter_by(name=name))


def is_alive(now: datetime) -> ColumnElement[bool]:
    return (Worker.seen_at > now - SILENCE) & ~Worker.has_left


def live_fleet(session: Session) -> Fleet:
    slots, unsandboxed = session.execute(
        select(
            func.sum(Worker.slots).filter(Worker.trouble.is_(None)),
            func.count().filter(Worker.sandbox == "none"),
        ).where(is_alive(database_now(session)))
    ).one()
    return Fleet(slots=slots or 0, has_unsandboxed_worker=unsandboxed > 0)
