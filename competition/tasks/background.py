"""The loops in which a site finishes long changes and their previews. They need no worker."""

import threading
from collections.abc import Callable

import structlog

from competition.infrastructure.platform import Platform
from competition.queue.advancing import advance_rescoring
from competition.tasks.preview_scores import advance_previews

_POLL_SECONDS = 2
_PAUSE_AFTER_ERROR_SECONDS = 10

log = structlog.get_logger()


def start_background_work(platform: Platform, stopping: threading.Event) -> list[threading.Thread]:
    """Start threads that run until `stopping` is set. They may be killed at any moment."""
    threads = [
        threading.Thread(target=_repeat, args=(step, platform, stopping), daemon=True)
        for step in (advance_rescoring, advance_previews)
    ]
    for thread in threads:
        thread.start()
    return threads


def _repeat(
    step: Callable[[Platform], bool], platform: Platform, stopping: threading.Event
) -> None:
    pause = 0
    while not stopping.wait(pause):
        try:
            pause = 0 if step(platform) else _POLL_SECONDS
        except Exception:  # A database or a store that is down must not end it for good.
            log.exception("background work failed", step=step.__name__)
            pause = _PAUSE_AFTER_ERROR_SECONDS
