"""Which workers are alive."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from competition.database import database_now
from competition.platform import Platform
from competition.tables import Worker

SILENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Fleet:
    slots: int
    has_unsandboxed_worker: bool


def beat(platform: Platform, name: str, sandbox: str, slots: int) -> None:
    """Count a worker as alive for the next `SILENCE`."""
    with platform.writing() as session:
        now = database_now(session)
        worker = session.scalar(select(Worker).filter_by(name=name)) or Worker(name=name)
        worker.sandbox, worker.slots, worker.seen_at = sandbox, slots, now
        session.add(worker)


def sign_off(platform: Platform, name: str) -> None:
    with platform.writing() as session:
        session.execute(delete(Worker).filter_by(name=name))


def live_fleet(session: Session) -> Fleet:
    recently = database_now(session) - SILENCE
    workers = session.scalars(select(Worker).where(Worker.seen_at > recently)).all()
    return Fleet(
        slots=sum(worker.slots for worker in workers),
        has_unsandboxed_worker=any(worker.sandbox == "none" for worker in workers),
    )
