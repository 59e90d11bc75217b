"""Runs submissions over whole tasks on this machine."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.progress import TaskID

from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.supervision.runner import TaskResult, require_buildable, run_task
from pgdl.local.machine import Machine, open_machine
from pgdl.local.options import RunOptions
from pgdl.local.result import Result
from scoring_program.scores import score_submission
from starting_kit.example_task import example_task
from tasks_data.base.errors import InputError, listing, printable
from tasks_data.reference import Reference, read_reference
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task, open_tasks


@dataclass(frozen=True)
class Evaluator:
    """Open tasks with their reference data, and the machine to run them on."""

    machine: Machine
    tasks: Sequence[Task]
    references: dict[str, Reference]

    def evaluate(self, name: str, submission: SubmissionFiles, framework: Framework) -> Result:
        """Runs the submission on every task, and stops at the first model that fails."""
        machine, results = self.machine, dict[str, TaskResult]()
        total = sum(len(task.models) for task in self.tasks)
        show = partial(self._show, machine.bar.add_task(printable(name), total=total))
        for task in self.tasks:
            results[task.name] = run_task(
                submission,
                task,
                machine.launchers[framework],
                machine.limits,
                machine.runtime,
                show,
            )
            if results[task.name].failure:
                break
        result = Result(name, framework, results, self.references, machine.limits)
        if result.verdict.is_our_fault:
            raise SandboxError(result.explanation)
        return result

    def _show(self, row: TaskID, model: str, outcome: Outcome) -> None:
        self.machine.show_prints(model, outcome)
        self.machine.bar.advance(row, outcome.verdict is Verdict.OK)


@contextmanager
def open_evaluator(
    path: Path | None, options: RunOptions, frameworks: Collection[Framework]
) -> Iterator[Evaluator]:
    """Opens the tasks at `path`, or else the example task, and the machine."""
    path = path or example_task()
    with open_tasks(path) as tasks:
        references = _references(tasks)
        for framework in set(frameworks):
            require_buildable(tasks, framework)
        with open_machine(options, frameworks, hidden=[path]) as machine:
            yield Evaluator(machine, tasks, references)


def _references(tasks: Sequence[Task]) -> dict[str, Reference]:
    """Reads the reference data, and raises now for what could not be scored after hours.

    Tasks that all lack reference data can still be run.
    """
    references = {task.name: read_reference(task.reference) for task in tasks if task.reference}
    if references:
        if lacking := [task.name for task in tasks if not task.reference]:
            raise InputError(f"These tasks have no reference data: {listing(lacking)}.")
        score_submission(references, {task.name: dict.fromkeys(task.models, 0.0) for task in tasks})
    return references
