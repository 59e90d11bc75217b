"""Runs submissions over whole tasks on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.progress import TaskID

from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.sandboxes.base import SandboxError
from ingestion_program.supervision.runner import TaskResult, require_buildable, run_task
from pgdl.local.machine import Machine, framework_for, open_machine, with_trust
from pgdl.local.options import RunOptions
from pgdl.local.result import Result
from scoring_program.scores import score_submission
from starting_kit.example_task import example_task
from tasks_data.base.errors import InputError, listing, printable
from tasks_data.reference import Reference, read_reference
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task, open_tasks
from tasks_data.storage.model_names import read_model_names


@dataclass(frozen=True)
class Evaluator:
    """Open tasks with their reference data, the submissions by name, and the machine to run on."""

    machine: Machine
    tasks: Sequence[Task]
    references: dict[str, Reference]
    submissions: Mapping[str, SubmissionFiles]
    frameworks: Mapping[str, Framework]

    def evaluate(self, name: str) -> Result:
        """Runs the submission on every task, and stops at the first model that fails."""
        submission, framework = self.submissions[name], self.frameworks[name]
        machine, results = self.machine, dict[str, TaskResult]()
        names = {task.name: read_model_names(task) for task in self.tasks}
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
        result = Result(name, framework, results, self.references, machine.limits, names)
        if result.verdict.is_our_fault:
            raise SandboxError(result.explanation)
        return result

    def _show(self, row: TaskID, model: str, outcome: Outcome) -> None:
        self.machine.show_prints(model, outcome)
        self.machine.bar.advance(row, outcome.verdict is Verdict.OK)


@contextmanager
def open_evaluator(
    path: Path | None,
    options: RunOptions,
    submissions: Mapping[str, SubmissionFiles],
    trust_code: bool,
) -> Iterator[Evaluator]:
    """Opens the tasks at `path`, or else the example task, and the machine.

    The framework in `options` is for the submissions that state none.
    """
    with ExitStack() as stack:
        tasks = stack.enter_context(open_tasks(path)) if path else []
        options = with_trust(options, tasks, trust_code)
        frameworks = {name: _framework(code, options, tasks) for name, code in submissions.items()}
        if path is None:  # Only now, as it may have to be trained.
            path = example_task()
            tasks = stack.enter_context(open_tasks(path))
        references = _references(tasks)
        for framework in set(frameworks.values()):
            require_buildable(tasks, framework)
        machine = stack.enter_context(open_machine(options, frameworks.values(), hidden=[path]))
        yield Evaluator(machine, tasks, references, submissions, frameworks)


def _framework(code: SubmissionFiles, options: RunOptions, tasks: Sequence[Task]) -> Framework:
    framework = code.framework or options.framework
    if torch_tasks := [task for task in tasks if task.is_torch]:
        framework = framework or Framework.TORCH
        require_buildable(torch_tasks, framework)
    return framework_for(code, replace(options, framework=framework))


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
