"""Keeps the sandboxes of task runs that gave way, so that taking turns costs no new start."""

from contextlib import ExitStack

from worker.context import WorkerContext
from worker.jobs.evaluate import TaskRunExecutor
from worker.slot import WorkerSlot

MAX_SUSPENDED = 2


class Executors:
    """One slot's executors, by task run. A suspended one's sandbox holds only its idle server."""

    def __init__(self, context: WorkerContext, slot: WorkerSlot) -> None:
        self._context, self._slot = context, slot
        self._suspended: dict[int, TaskRunExecutor] = {}

    def serve(self, task_run_id: int) -> None:
        """Serves the task run until it ends or gives way, in its own sandbox if that was kept."""
        executor = self._suspended.pop(task_run_id, None) or TaskRunExecutor(
            self._context, self._slot, task_run_id, release_files=self.close
        )
        with ExitStack() as unless_suspended:
            unless_suspended.enter_context(executor)
            while len(self._suspended) > MAX_SUSPENDED:  # Only now, as the oldest is often next.
                self._suspended.pop(next(iter(self._suspended))).close()
            if executor.serve():
                self._suspended[task_run_id] = executor
                unless_suspended.pop_all()

    def close(self) -> None:
        """Closes those that are suspended."""
        with ExitStack() as stack:
            while self._suspended:
                stack.push(self._suspended.popitem()[1])
