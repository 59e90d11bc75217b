"""Trains the selected models on this machine's GPUs or cores, with a progress bar for each."""

import sys
import threading
from concurrent.futures import as_completed
from contextlib import ExitStack

from rich.progress import TaskID

from ingestion_program.sandboxes.gpu_locks import hold_gpus
from ingestion_program.sandboxes.gpus import wanted_gpus
from ingestion_program.supervision.slots import cpu_slots, gpu_problem
from pgdl.task.summary import format_loss
from pgdl.terminal import echo, warn
from tasks_data.base.errors import InputError
from tasks_data.base.progress import progress_bar
from tasks_data.runtime.frameworks import Framework
from tasks_data.training.selection import ModelSelection
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.trainers import Epoch, GpuUnusableError, Trainers


def train(
    task_build: TaskBuild, selection: ModelSelection, jobs: int | None, gpus: str | None
) -> None:
    """Trains the selection. If no GPU is usable and `gpus` names none, it trains on the CPU."""
    task_build.open()
    if task_build.recipe.data.secret:
        echo(f"The split's secret is kept in {task_build.secret_file}.")
    if not selection.numbers:
        return
    task_build.require_framework()
    try:
        try:
            with ExitStack() as held:
                usable = [] if jobs else _hold_gpus(gpus, task_build.framework, held)
                _train(task_build, selection, jobs, usable)
        except GpuUnusableError as error:
            if gpus is not None:
                raise
            warn(f"{error} Training on the CPU.")
            _train(task_build, selection, jobs, [])
    except KeyboardInterrupt:
        sys.exit("Stopped. Finished models are kept, and the same command goes on from them.")


def _hold_gpus(names: str | None, framework: Framework, held: ExitStack) -> list[str]:
    """Locks the GPUs against this machine's workers, and returns the UUIDs of the usable ones."""
    try:
        gpus = held.enter_context(hold_gpus(wanted_gpus(names)))
    except InputError as error:
        raise GpuUnusableError(str(error)) from error
    problems = {gpu: gpu_problem(gpu, framework) for gpu in gpus}
    reasons = [f"{gpu.label}: {problem}" for gpu, problem in problems.items() if problem]
    if reasons and (names is not None or len(reasons) == len(gpus)):
        raise GpuUnusableError(" ".join(reasons))
    for reason in reasons:
        warn(reason)
    return [gpu.uuid for gpu, problem in problems.items() if not problem]


def _train(
    task_build: TaskBuild, selection: ModelSelection, jobs: int | None, gpus: list[str]
) -> None:
    count = min(len(gpus) or jobs or cpu_slots(threads=1), len(selection.numbers))
    rows: dict[int, TaskID | None] = {}  # None once the model is done
    rows_lock = threading.Lock()

    def show(report: Epoch) -> None:
        with rows_lock:
            if report.number not in rows:
                epochs = selection.max_epochs or task_build.recipe.stop.max_epochs
                rows[report.number] = bar.add_task("", total=epochs)
            if (row := rows[report.number]) is not None:
                text = f"  model_{report.number}, loss {report.loss:.3f}"
                bar.update(row, description=text, completed=report.epoch)

    with progress_bar() as bar, Trainers(count, gpus[:count], show) as trainers:
        title = f"Training, {count} at a time on the {'GPU' if gpus else 'CPU'}"
        total_row = bar.add_task(title, total=len(selection.numbers))
        futures = {
            trainers.start(task_build, n, selection.again, selection.max_epochs): n
            for n in selection.numbers
        }
        for future in as_completed(futures):
            number, metrics = futures[future], future.result()
            with rows_lock:
                if (row := rows.get(number)) is not None:
                    bar.remove_task(row)
                rows[number] = None
            bar.advance(total_row)
            bar.console.print(
                f"model_{number}: {metrics.epochs} epochs, loss {format_loss(metrics)}, accuracy "
                f"{metrics.train_acc:.1%} in training and {metrics.test_acc:.1%} in test"
            )
