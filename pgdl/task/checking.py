"""Validates tasks on this machine, as a site does when they are uploaded."""

from dataclasses import dataclass
from pathlib import Path

from ingestion_program.contract.limits import Limits
from ingestion_program.supervision.model_check import ModelLoader
from pgdl.local.machine import open_machine, with_trust
from pgdl.local.options import RunOptions
from scoring_program.fitness import Fitness, task_fitness
from scoring_program.task_problems import task_problems
from tasks_data.base.errors import InputError, printable
from tasks_data.models.torch_support import task_obstacles
from tasks_data.reference import read_reference
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task, open_tasks
from tasks_data.storage.shards import read_examples


@dataclass(frozen=True)
class Report:
    """The result of checking one task.

    `fitness` is None where the reference data or the test shards cannot be read. `torch_obstacles`
    say why it runs only on TensorFlow, which does not make it invalid. `secret` is its recipe's
    setting, where the task records one.
    """

    problems: list[str]
    frameworks: list[Framework]
    torch_obstacles: list[str]
    fitness: Fitness | None
    secret: bool | None


def check_tasks(
    path: Path, sandbox: str | None, is_scored: bool, trust_code: bool = False
) -> dict[str, Report]:
    """Checks the files and loads the models of each task at `path`. Returns reports by name."""
    reports, options = {}, RunOptions(sandbox, Limits(), jobs=1, prefers_sandbox=path.is_file())
    with (
        open_tasks(path) as tasks,
        open_machine(with_trust(options, tasks, trust_code), hidden=[path]) as machine,
        ModelLoader(
            {name: each[0] for name, each in machine.launchers.items()}, machine.runtime
        ) as loader,
    ):
        row = machine.bar.add_task("", total=len(tasks))
        for task in tasks:
            machine.bar.update(row, description=printable(f"Checking {task.name}"))
            problems = loader.task_problems(task, task_problems(task, scored=is_scored))
            obstacles = task_obstacles({name: files.config for name, files in task.models.items()})
            frameworks = [Framework.TENSORFLOW] if obstacles else list(Framework)
            if task.is_torch:
                frameworks = [Framework.TORCH]
            reports[task.name] = Report(problems, frameworks, obstacles, *_read_answers(task))
            machine.bar.advance(row)
    return reports


def _read_answers(task: Task) -> tuple[Fitness | None, bool | None]:
    """The task's fitness and its `secret` setting, from its reference data."""
    if task.reference is None:
        return None, None
    try:
        examples = sum(1 for _ in read_examples(task.test_shards))
        reference = read_reference(task.reference)
        return task_fitness(reference, examples), reference.secret
    except InputError:  # `task_problems` has reported it.
        return None, None
