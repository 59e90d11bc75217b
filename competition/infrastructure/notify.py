"""Tells idle slots that there is work. Nothing else sends a message to the broker."""

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy.orm import Session

from competition.infrastructure.broker import DISPATCH_TASK, QUEUE

_NOTIFY_KEY = "notify_workers"

log = structlog.get_logger()


def notify_after_commit(session: Session) -> None:
    """Have one notification sent after this transaction commits, when workers can see its work."""
    session.info[_NOTIFY_KEY] = True


class WorkNotifier:
    def __init__(self, celery: Celery) -> None:
        self._celery = celery

    def notify(self) -> None:
        """Wake one idle slot. If the broker is down, slots find the work at their next poll."""
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                self._celery.send_task(DISPATCH_TASK, queue=QUEUE, connection=connection)
        except OperationalError as error:
            log.warning("could not notify the workers", error=str(error))

    def notify_if_requested(self, committed: Session) -> None:
        if committed.info.get(_NOTIFY_KEY):
            self.notify()
