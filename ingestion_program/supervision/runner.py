"""Spreads a task's models over several sandboxes, and holds their outcomes."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import Launcher
from tasks_data.models.torch_support import require_support
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task

T = TypeVar("T")


@dataclass
class TaskResult:
    """The outcomes of the models that ran, in the task's order."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    runtime: dict[str, object] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return {model: o.value for model, o in self.outcomes.items() if o.value is not None}

    @property
    def failure(self) -> tuple[str, Outcome] | None:
        failures = (pair for pair in self.outcomes.items() if pair[1].verdict is not Verdict.OK)
        return next(failures, None)


def require_buildable(tasks: Iterable[Task], framework: Framework) -> None:
    """Raises if a task is for the other framework only."""
    for task in tasks:
        require_support(task, framework)


def distribute(
    items: Sequence[T],
    launchers: Sequence[Launcher],
    work: Callable[[Launcher, Iterable[T], threading.Event], None],
) -> None:
    """Calls `work` on a thread for each launcher, and hands each item to whichever asks first.

    The event ends the handing out. `work` may set it; an error or Ctrl-C sets it too.
    """
    waiting, stop = deque(items), threading.Event()

    def share() -> Iterator[T]:
        with suppress(IndexError):
            while not stop.is_set():
                yield waiting.popleft()

    with ThreadPoolExecutor(len(launchers)) as threads:
        try:
            jobs = [threads.submit(work, one, share(), stop) for one in launchers[: len(items)]]
            for job in as_completed(jobs):
                job.result()
        finally:
            stop.set()
