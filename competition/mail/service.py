"""The loop in which a site sends its mail. It needs no worker, since it must tell of their lack."""

import threading
from datetime import datetime, timedelta

import structlog

from competition.infrastructure.platform import Platform
from competition.mail.delivery import RETENTION, deliver_mail, discard_notices
from competition.mail.reminders import Reminders
from competition.tables.base import utc_now

_POLL_SECONDS = 1
_PAUSE_AFTER_ERROR_SECONDS = 10
_UPKEEP_INTERVAL = timedelta(seconds=30)
_RETENTION_WITHOUT_MAIL = timedelta(hours=1)

log = structlog.get_logger()


def run_mail_service(platform: Platform, stopping: threading.Event) -> None:
    """Run until `stopping` is set. A site without mail only discards its notices."""
    reminders, upkeep_at, pause = Reminders(platform), utc_now(), 0
    while not stopping.wait(pause):
        now = utc_now()
        try:
            if now >= upkeep_at:
                upkeep_at = now + _UPKEEP_INTERVAL
                _keep_up(platform, reminders, now)
            has_more = platform.settings.smtp_url and deliver_mail(platform, now)
            pause = 0 if has_more else _POLL_SECONDS
        except Exception:  # One bad message, or a database that is down, must not end all mail.
            log.exception("mail could not be sent")
            pause = _PAUSE_AFTER_ERROR_SECONDS


def _keep_up(platform: Platform, reminders: Reminders, now: datetime) -> None:
    if platform.settings.smtp_url:
        reminders.add_due(now)
    discard_notices(
        platform, now - (RETENTION if platform.settings.smtp_url else _RETENTION_WITHOUT_MAIL)
    )
