"""Finds the problems that make a task unusable in a competition, without loading its models."""

from scoring_program.metric import ScoringError, require_defined
from tasks_data.base.names import name_problem, tidy_name
from tasks_data.check import Problem, check_task
from tasks_data.reference import Reference, read_reference
from tasks_data.storage.layout import REFERENCE_FILE, Task
from tasks_data.sweeps.design import thin_cells


def task_problems(task: Task, *, scored: bool) -> list[Problem]:
    """What is wrong with a task's files. The metric must be defined on one that is scored."""
    problems = check_task(task)
    if scored and task.reference and not problems:
        problems = [Problem(text) for text in metric_problems(read_reference(task.reference))]
    if problem := name_problem(tidy_name(task.name)):
        problems.append(Problem(f"A task's name {problem}"))
    elif tidy_name(task.name) != task.name:
        problems.append(Problem("A task's name may have only single spaces, between its words."))
    return [Problem(f"{task.name}: {text}", model) for text, model in problems]


def metric_problems(reference: Reference) -> list[str]:
    """Why this reference data cannot be scored, or an empty list."""
    if thin := thin_cells(reference.axes):
        return [f"{REFERENCE_FILE}: {thin}"]
    try:
        require_defined(reference)
    except ScoringError as error:
        return [f"{REFERENCE_FILE}: {error}"]
    return []
