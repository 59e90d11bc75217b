"""Tells idle slots that there is work. The only place that sends a message."""

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy.orm import Session

from competition.infrastructure.broker import QUEUE, TURN

_WANTED = "ring the doorbell"

log = structlog.get_logger()


def notify_after_commit(session: Session) -> None:
    """Ask for one ring once this transaction's work is visible to the workers."""
    session.info[_WANTED] = True


class WorkNotifier:
    def __init__(self, celery: Celery) -> None:
        self._celery = celery

    def notify(self) -> None:
        """Offer a slot a turn. If the broker is down, idle slots find the work a moment later."""
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                self._celery.send_task(TURN, queue=QUEUE, connection=connection)
        except OperationalError as error:
            log.warning("the broker took no message", error=str(error))

    def notify_if_requested(self, committed: Session) -> None:
        if committed.info.get(_WANTED):
            self.notify()
