"""The queue of task changes that a worker has to validate. Leases work as they do for models."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, false, func, or_, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import StoreError
from competition.queue.heartbeats import has_torch_worker, live_fleet
from competition.queue.leases import LEASE, MAX_ATTEMPTS
from competition.tables import ChangeState, TaskChange
from tasks_data.runtime.frameworks import Framework

_OPEN_CHANGE = select(TaskChange.id).where(
    TaskChange.state.in_((ChangeState.WAITING, ChangeState.CHECKING))
)


@dataclass(frozen=True)
class Check:
    """A leased task change that a slot is to validate.

    The tasks are in the store's `upload`, which was called `title`, or else at `path`. `is_torch`
    and `has_code` are what another worker has found them to need.
    """

    change_id: int
    token: str = field(repr=False)
    title: str
    upload: str | None
    path: str | None
    is_scored: bool
    is_torch: bool = False
    has_code: bool = False


def count_due_checks(session: Session) -> int:
    """How many changes wait for a check, including those whose lease has expired."""
    return session.execute(select(func.count(TaskChange.id)).where(_is_due(session))).scalar_one()


def is_check_due(platform: Platform, frameworks: Collection[Framework] = tuple(Framework)) -> bool:
    """Whether a worker with these frameworks should take a check now."""
    with platform.reading() as session:
        # There is hardly ever an open one, and then the clock need not be read.
        if session.scalar(_OPEN_CHANGE) is None:
            return False
        is_suitable = _is_for_worker(platform, session, frameworks)
        return session.scalar(_OPEN_CHANGE.where(_is_due(session), is_suitable)) is not None


def claim_check(
    platform: Platform, frameworks: Collection[Framework] = tuple(Framework)
) -> Check | None:
    """Lease the oldest change that waits. One that has used all its attempts fails instead."""
    if not is_check_due(platform, frameworks):
        return None
    with platform.writing() as session:
        due = (
            select(TaskChange)
            .where(_is_due(session), _is_for_worker(platform, session, frameworks))
            .order_by(TaskChange.id)
        )
        change = session.scalar(due.limit(1).with_for_update())
        if change is None:
            return None
        if change.attempts == MAX_ATTEMPTS:
            change.problems = [
                f"The check was cut short {MAX_ATTEMPTS} times. See the workers' logs."
            ]
            close_change(platform, change, ChangeState.FAILED)
            return None
        token = secrets.token_hex(16)
        change.state, change.attempts = ChangeState.CHECKING, change.attempts + 1
        change.lease_token, change.lease_expires_at = token, database_now(session) + LEASE
        is_scored = change.phase_id is not None
        return Check(
            change.id,
            token,
            change.title,
            change.upload,
            change.path,
            is_scored,
            change.is_torch,
            change.has_code,
        )


def renew_check(platform: Platform, check: Check) -> bool:
    """Extend the lease, or return False: it was lost, or the change was discarded."""
    with platform.writing() as session:
        extend = (
            update(TaskChange)
            .where(is_held(check))
            .values(lease_expires_at=database_now(session) + LEASE)
        )
        return session.scalar(extend.returning(TaskChange.id)) is not None


def hand_back_check(platform: Platform, check: Check, *, uses_attempt: bool = False) -> None:
    """Return a leased check to the queue, with its `is_torch` and `has_code`."""
    attempts = TaskChange.attempts - (0 if uses_attempt else 1)
    with platform.writing() as session:
        session.execute(
            update(TaskChange)
            .where(is_held(check))
            .values(state=ChangeState.WAITING, lease_token=None, attempts=attempts)
            .values(is_torch=check.is_torch, has_code=check.has_code)
        )
        notify_after_commit(session)


def close_change(platform: Platform, change: TaskChange, state: ChangeState) -> None:
    """Take a change out of the queue, and its archive out of the store."""
    if change.upload:
        with suppress(StoreError):  # A file left behind is better than a check that never ends.
            platform.store.delete_upload(change.upload)
    change.state, change.upload, change.lease_token = state, None, None


def is_held(check: Check) -> ColumnElement[bool]:
    """The SQL condition that the check still has its lease."""
    return (TaskChange.id == check.change_id) & (TaskChange.lease_token == check.token)


def _is_for_worker(
    platform: Platform, session: Session, frameworks: Collection[Framework]
) -> ColumnElement[bool]:
    """The changes that this worker can check, and those that no running worker can.

    A change goes first to a worker with TensorFlow, as only that builds all Keras layers.
    """
    taken = []
    if (
        Framework.TENSORFLOW in frameworks
        or Framework.TENSORFLOW not in live_fleet(session).frameworks
    ):
        taken.append(~TaskChange.is_torch)
    for has_code in (False, True):
        lacks_sandbox = has_code and platform.settings.sandbox == "none"
        is_able = Framework.TORCH in frameworks and not lacks_sandbox
        if is_able or not has_torch_worker(session, with_sandbox=has_code):
            taken.append(TaskChange.is_torch & (TaskChange.has_code == has_code))
    return or_(false(), *taken)


def _is_due(session: Session) -> ColumnElement[bool]:
    has_expired = (TaskChange.state == ChangeState.CHECKING) & (
        TaskChange.lease_expires_at < database_now(session)
    )
    return (TaskChange.state == ChangeState.WAITING) | has_expired
