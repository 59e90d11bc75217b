"""Reads a sandbox's events while checking the time limit, the memory limit and cancellation."""

import time
from collections.abc import Callable

from pydantic import ValidationError

from ingestion_program.contract.protocol import EVENT, MAX_LINE_BYTES, Event
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import Sandbox

_TICK_SECONDS = 0.1
_FROZEN_SECONDS = 5


class Interrupted(Exception):
    """The run was cut short with this verdict, and the sandbox must be closed."""

    def __init__(self, verdict: Verdict, reason: str) -> None:
        super().__init__(reason)
        self.verdict, self.reason = verdict, reason


class Channel:
    """Splits a sandbox's untrusted output into validated events of bounded size."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._buffer = b""
        self._next_memory_poll = 0.0
        self._polled_at = time.monotonic()

    def next_event(self, deadline: float, cancelled: Callable[[], bool]) -> Event:
        """Waits for an event, or raises `Interrupted`. `deadline` is by `time.monotonic`."""
        while b"\n" not in self._buffer and len(self._buffer) <= MAX_LINE_BYTES:
            self._buffer += self._receive(deadline, cancelled)
        line, _, self._buffer = self._buffer.partition(b"\n")
        try:
            return EVENT.validate_json(line[:MAX_LINE_BYTES])
        except ValidationError as error:
            raise Interrupted(Verdict.CRASHED, "The sandbox garbled its messages.") from error

    def is_silent(self) -> bool:
        """Whether the sandbox lives, and has sent nothing that is unread. It does not wait."""
        data = None if self._buffer else self.sandbox.receive(0)
        self._buffer += data or b""
        return data is None and not self._buffer

    def _receive(self, deadline: float, cancelled: Callable[[], bool]) -> bytes:
        if cancelled():
            raise Interrupted(Verdict.CANCELLED, "")
        before, self._polled_at = self._polled_at, time.monotonic()
        if (left := deadline - self._polled_at) <= 0:
            if self._polled_at - before > _FROZEN_SECONDS:  # Its result may have been in time.
                raise Interrupted(Verdict.PLATFORM_FAULT, "We were frozen past the time limit.")
            raise Interrupted(Verdict.TIME_LIMIT, "It did not finish in time.")
        data = self.sandbox.receive(min(left, _TICK_SECONDS))
        has_died = data == b""
        if has_died or time.monotonic() >= self._next_memory_poll:
            if self.sandbox.exceeded_memory():
                raise Interrupted(Verdict.MEMORY_LIMIT, "It used too much memory.")
            self._next_memory_poll = time.monotonic() + _TICK_SECONDS
        if has_died:
            raise Interrupted(Verdict.CRASHED, "The sandbox died.")
        return data or b""
