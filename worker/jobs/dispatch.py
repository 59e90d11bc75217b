"""Gives a free slot the work that is most due, until there is none."""

from competition.queue import next_task_run
from competition.queue.checks import claim_check
from worker.context import WorkerContext
from worker.jobs.evaluate import TaskRunExecutor
from worker.jobs.validate_tasks import run_check
from worker.slot import WorkerSlot


def dispatch(context: WorkerContext, slot: WorkerSlot) -> None:
    """Runs task checks and evaluations on the slot, until none is due.

    Raises `SandboxError` when the worker cannot go on. A GPU that fails is only paused.
    """
    if slot.is_due_for_test:
        slot.retest(context)
    while context.accepts_work() and slot.accepts_work():
        if check := claim_check(context.platform, slot.profiles.keys()):
            run_check(context, slot, check)
        elif due := next_task_run(context.platform, slot.offered_profiles):
            with TaskRunExecutor(context, slot) as executor:
                executor.serve(due)
        else:
            return
