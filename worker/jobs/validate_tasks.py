"""Unpacks, checks, loads and stores an organizer's new tasks."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from competition.infrastructure.store import FileStore, StoreError
from competition.queue.checks import Check, hand_back_check
from competition.specs.manifest import Manifest, copy_task
from competition.tasks.changes import record_check_result
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.supervision.model_check import ModelLoader
from scoring_program.task_problems import task_problems
from tasks_data.base.errors import InputError
from tasks_data.storage.layout import open_tasks
from worker.context import WorkerContext
from worker.health import is_out_of_space
from worker.slot import WorkerSlot


class _NeedsOtherWorker(Exception):
    """This slot cannot load a PyTorch task of the check, and no other has been asked yet."""

    def __init__(self, has_code: bool) -> None:
        self.has_code = has_code


def run_check(context: WorkerContext, slot: WorkerSlot, check: Check) -> None:
    """Validates the tasks of one check, and stores them or their problems.

    Raises `SandboxError` when a sandbox on the CPU has stopped passing its self-test.
    """
    with (
        context.leases.holding(check) as lease,
        TemporaryDirectory(dir=context.workspace) as folder,
    ):
        cancelled = partial(context.should_abort, lease)
        try:
            with ModelLoader(
                slot.launchers, context.runtime, context.workspace, cancelled
            ) as loader:
                tasks, problems = _validate(context.platform.store, check, Path(folder), loader)
        except _NeedsOtherWorker as needs:
            hand_back_check(
                context.platform, replace(check, is_torch=True, has_code=needs.has_code)
            )
            return
        except SandboxError as error:
            hand_back_check(context.platform, check)
            if slot.gpu is None:
                raise
            slot.fail(str(error))
            return
        except (InputError, StoreError, OSError) as error:
            if isinstance(error, StoreError) or is_out_of_space(error):
                # Another worker may do better. Checks come first, so its attempts are limited.
                context.health.back_off(f"It could not check an archive of tasks: {error}")
                hand_back_check(context.platform, check, uses_attempt=True)
                return
            tasks, problems = {}, str(error).replace(f"{folder}/", "").splitlines()
        if cancelled():
            hand_back_check(context.platform, check)
        else:
            context.retry_on_db_outage(
                lambda: record_check_result(context.platform, check, tasks, problems)
            )


def _validate(
    store: FileStore, check: Check, folder: Path, loader: ModelLoader
) -> tuple[dict[str, Manifest], list[str]]:
    # An archive keeps its name, which is also that of a task without a folder.
    path = Path(check.path or folder / check.title)
    if check.upload:
        store.fetch_upload(check.upload, path)
    with open_tasks(path) as tasks:
        if not check.is_torch and any(map(loader.obstacle, tasks)):
            raise _NeedsOtherWorker(any(task.has_code for task in tasks))
        problems = []
        for task in tasks:
            problems += loader.task_problems(task, task_problems(task, scored=check.is_scored))
        return {} if problems else {task.name: copy_task(store, task) for task in tasks}, problems
