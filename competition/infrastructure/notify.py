"""Tells idle slots that there is work. Nothing else sends a message to the broker."""

import threading

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy.orm import Session

from competition.infrastructure.broker import DISPATCH_TASK, QUEUE

_NOTIFY_KEY = "notify_workers"
_PAUSE_SECONDS = 0.25

log = structlog.get_logger()


def notify_after_commit(session: Session) -> None:
    """Have one notification sent after this transaction commits, when workers can see its work."""
    session.info[_NOTIFY_KEY] = True


class WorkNotifier:
    def __init__(self, celery: Celery) -> None:
        self._celery = celery
        self._changed = threading.Condition()
        self._is_due = self._is_sending = self._is_flushing = False

    def notify(self) -> None:
        """Wake one idle slot. If the broker is down, slots find the work at their next poll."""
        try:
            with self._celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                self._celery.send_task(DISPATCH_TASK, queue=QUEUE, connection=connection)
        except OperationalError as error:
            log.warning("could not notify the workers", error=str(error))

    def notify_if_requested(self, committed: Session) -> None:
        """Notify from a thread, so that no upload waits for the broker.

        The first request is sent at once. All that come in the pause after it share one message.
        """
        if not committed.info.get(_NOTIFY_KEY):
            return
        with self._changed:
            self._is_due = True
            if not self._is_sending:
                threading.Thread(target=self._send_while_due, name="notifier").start()
                self._is_sending = True

    def flush(self) -> None:
        """Wait until what was requested has been sent."""
        with self._changed:
            self._is_flushing = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._is_sending)
            self._is_flushing = False

    def _send_while_due(self) -> None:
        while self._take_request():
            try:
                self.notify()
            except Exception:  # Nobody is left to raise it to, and `flush` must not wait forever.
                log.exception("could not notify the workers")
            with self._changed:
                self._changed.wait_for(lambda: self._is_flushing, _PAUSE_SECONDS)

    def _take_request(self) -> bool:
        with self._changed:
            self._is_sending, self._is_due = self._is_due, False
            self._changed.notify_all()
            return self._is_sending
