"""Addresses notices and sends their mail. Several processes may do so at once.

A mail is deleted only after the server has taken it, so a crash in between sends it twice.
"""

from datetime import datetime, timedelta

import structlog
from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import begin_snapshot
from competition.infrastructure.mail import MailError, Undeliverable, send_mail
from competition.infrastructure.platform import Platform
from competition.mail.events import RULES, compose, recipients
from competition.mail.letter import Occasion
from competition.tables import Mail, Notice
from competition.tables.base import utc_now

MERGE_PAUSE = timedelta(minutes=15)
FIRST_RETRY = timedelta(seconds=10)
LAST_RETRY = timedelta(minutes=15)
RETENTION = timedelta(days=30)
"""How long a notice is kept, and so how long its mail is retried."""

_BATCH = 50
_LEASE = timedelta(minutes=5)
# Someone is waiting for a mail that has one addressee, such as a link to sign up.
_URGENT_FIRST = (Notice.email.is_(None), Notice.id)

log = structlog.get_logger()


def deliver_mail(platform: Platform, now: datetime) -> bool:
    """Do a batch of what is due. True if more may be due at once."""
    with platform.reading() as session:
        due = select(Notice.id).where(Notice.due_at <= now).order_by(*_URGENT_FIRST)
        notice_ids = session.scalars(due.limit(_BATCH)).all()
    for notice_id in notice_ids:
        with platform.writing() as session:
            _address(session, notice_id, now)
    with platform.reading() as session:
        waiting = select(Mail.id).join(Notice).where(Mail.due_at <= now)
        mail_ids = session.scalars(
            waiting.order_by(Mail.attempts, *_URGENT_FIRST, Mail.id).limit(_BATCH)
        ).all()
    # The first failure ends the batch, so that a dead server is not tried for every message.
    is_server_up = all(_send(platform, mail_id, now) for mail_id in mail_ids)
    return len(notice_ids) == _BATCH or (is_server_up and len(mail_ids) == _BATCH)


def discard_notices(platform: Platform, before: datetime) -> None:
    """Delete a batch of older notices, with any mail that they still have."""
    with platform.reading() as session:
        old = session.scalars(select(Notice.id).where(Notice.created_at < before).limit(5000)).all()
    if old:
        with platform.writing() as session:
            session.execute(delete(Notice).where(Notice.id.in_(old)))


def count_waiting_mail(session: Session) -> int:
    return session.execute(select(func.count(Mail.id))).scalar_one()


def _address(session: Session, notice_id: int, now: datetime) -> None:
    due = select(Notice).where(Notice.id == notice_id, Notice.due_at <= now)
    notice = session.scalar(due.with_for_update(skip_locked=True))
    if notice is None or (RULES[notice.event].is_merged and _merge(session, notice, now)):
        return
    notice.due_at = None
    if emails := session.scalars(recipients(notice)).all():
        notice.addressed_at = now
        rows = [{"notice_id": notice.id, "email": email, "due_at": now} for email in emails]
        session.execute(insert(Mail), rows)


def _merge(session: Session, notice: Notice, now: datetime) -> bool:
    """Let the notice stand for the waiting ones like it. True if it must wait for the pause."""
    alike = {key: getattr(notice, key) for key in ("event", "competition_id", "subject_id")}
    waiting = (
        select(Notice).filter_by(**alike).where(Notice.due_at.is_not(None), Notice.id != notice.id)
    )
    for other in session.scalars(waiting.with_for_update(skip_locked=True)).all():
        notice.created_at = min(notice.created_at, other.created_at)
        session.delete(other)
    last = session.scalar(select(func.max(Notice.addressed_at)).filter_by(**alike))
    if last and now < last + MERGE_PAUSE:
        notice.due_at = last + MERGE_PAUSE
        return True
    return False


def _send(platform: Platform, mail_id: int, now: datetime) -> bool:
    """False if the server did not take it, and it is to be tried again."""
    row = update(Mail).filter_by(id=mail_id)
    with platform.writing() as session:
        lease = row.where(Mail.due_at <= now).values(
            due_at=utc_now() + _LEASE, attempts=Mail.attempts + 1
        )
        if session.scalar(lease.returning(Mail.id)) is None:
            return True
    with platform.reading() as session:
        begin_snapshot(session)
        if (mail := session.get(Mail, mail_id)) is None:
            return True
        message = compose(Occasion(platform, session, mail.notice, mail.email, now))
    try:
        if message:
            send_mail(platform.settings, message)
    except Undeliverable as error:
        log.warning("a mail cannot be delivered", kind=mail.notice.event, error=str(error))
    except MailError as error:
        log.warning("a mail will be tried again", attempts=mail.attempts, error=str(error))
        pause = min(FIRST_RETRY * 2 ** min(mail.attempts - 1, 10), LAST_RETRY)
        with platform.writing() as session:
            session.execute(row.values(due_at=now + pause))
        return False
    with platform.writing() as session:
        session.execute(delete(Mail).filter_by(id=mail_id))
    return True
