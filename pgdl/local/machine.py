"""Runs submissions on this machine, with the worker's own supervisor, sandboxes and limits."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.progress import Progress, TaskID

from ingestion_program.limits import Limits
from ingestion_program.runner import TaskResult, run_task
from ingestion_program.sandbox import Launcher, SandboxError
from ingestion_program.submission import Submission, read_submission
from ingestion_program.verdicts import Outcome, Verdict
from pgdl.local.options import RunOptions
from pgdl.local.result import Result
from pgdl.logs import log_to_standard_error
from scoring_program.scores import score_submission
from starting_kit.catalog import measure_path
from starting_kit.example_task import example_task
from tasks_data.errors import InputError, listing, printable
from tasks_data.layout import Task, open_tasks
from tasks_data.progress import progress_bar
from tasks_data.reference import Reference, read_reference
from tasks_data.runtime import Runtime
from worker.launchers.choice import Launchers
from worker.settings import WorkerSettings
from worker.slots import MODEST_MEMORY_MB, open_slots


@dataclass(frozen=True)
class Machine:
    slots: Sequence[Launcher]
    limits: Limits
    runtime: Runtime
    bar: Progress

    def show_prints(self, label: str, outcome: Outcome) -> None:
        for line in outcome.log.splitlines():
            self.bar.console.print(printable(f"{label}: {line}"))


@dataclass(frozen=True)
class Evaluator:
    machine: Machine
    tasks: Sequence[Task]
    references: dict[str, Reference]

    def evaluate(self, name: str, submission: Submission) -> Result:
        """Stops at the first model that fails."""
        machine, results = self.machine, dict[str, TaskResult]()
        total = sum(len(task.models) for task in self.tasks)
        show = partial(self._show, machine.bar.add_task(printable(name), total=total))
        for task in self.tasks:
            results[task.name] = run_task(
                submission, task, machine.slots, machine.limits, machine.runtime, show
            )
            if results[task.name].failure:
                break
        result = Result(name, results, self.references, machine.limits)
        if result.verdict.is_our_fault:
            raise SandboxError(result.explanation)
        return result

    def _show(self, row: TaskID, model: str, outcome: Outcome) -> None:
        self.machine.show_prints(model, outcome)
        self.machine.bar.advance(row, outcome.verdict is Verdict.OK)


def find_submission(name: str) -> Submission:
    if Path(name).exists() or not name.isidentifier():
        return read_submission(Path(name))
    try:
        return read_submission(measure_path(name))
    except InputError as error:
        raise InputError(f"There is no file or folder {name!r}. {error}") from error


@contextmanager
def open_machine(options: RunOptions, hidden: Sequence[Path] = ()) -> Iterator[Machine]:
    log_to_standard_error()
    settings = WorkerSettings.load(**({"sandbox": options.sandbox} if options.sandbox else {}))
    if "sandbox" not in settings.model_fields_set:
        settings.sandbox = "none"
    launchers = Launchers(settings, f"run-{secrets.token_hex(4)}", hidden)
    with (
        open_slots(
            launchers, launchers.choose(), count=options.jobs, memory_mb=MODEST_MEMORY_MB
        ) as slots,
        progress_bar() as bar,
    ):
        yield Machine(slots, options.limits, settings.runtime, bar)


@contextmanager
def open_evaluator(path: Path | None, options: RunOptions) -> Iterator[Evaluator]:
    """On the example task where there is no `path`."""
    path = path or example_task()
    with open_tasks(path) as tasks:
        references = _references(tasks)
        with open_machine(options, hidden=[path]) as machine:
            yield Evaluator(machine, tasks, references)


def _references(tasks: Sequence[Task]) -> dict[str, Reference]:
    """Refuses now what could not be scored after hours. Tasks with no answers can still be run."""
    references = {task.name: read_reference(task.reference) for task in tasks if task.reference}
    if references:
        if lacking := [task.name for task in tasks if not task.reference]:
            raise InputError(f"These tasks have no reference data: {listing(lacking)}.")
        score_submission(references, {task.name: dict.fromkeys(task.models, 0.0) for task in tasks})
    return references
