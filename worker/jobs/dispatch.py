"""Gives a free slot the work that is most due, until there is none."""

from collections.abc import Callable
from contextlib import closing

from competition.queue import next_task_run
from competition.queue.checks import claim_check
from worker.context import WorkerContext
from worker.jobs.executors import Executors
from worker.jobs.validate_tasks import run_check
from worker.slot import WorkerSlot


def dispatch(
    context: WorkerContext, slot: WorkerSlot, on_work: Callable[[], object] = lambda: None
) -> None:
    """Runs task checks and evaluations on the slot, until none is due.

    `on_work` is called each time that it finds models to run.

    Raises `SandboxError` when the worker cannot go on. A GPU that fails is only paused.
    """
    if slot.is_due_for_test:
        slot.retest(context)
    with closing(Executors(context, slot)) as executors:
        while context.accepts_work() and slot.accepts_work():
            if check := claim_check(context.platform, slot.profiles.keys()):
                run_check(context, slot, check)
            elif due := next_task_run(context.platform, slot.offered_profiles):
                on_work()
                executors.serve(due)
            else:
                return
