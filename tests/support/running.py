"""Runs a submission on a task's models in one sandbox, as a site would call it."""

from ingestion_program.contract.limits import Limits
from ingestion_program.supervision.runner import TaskResult
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.storage.decoded import decoded


def run_task(submission, task, launcher, runtime):
    """Stops at the first model that fails."""
    with decoded(task) as data, Supervisor(launcher, submission, data, Limits(), runtime) as slot:
        result = TaskResult(runtime=slot.runtime)
        for name, files in task.models.items():
            result.outcomes[name] = slot.run(files)
            if result.failure:
                break
    return result
