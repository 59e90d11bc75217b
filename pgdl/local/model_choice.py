"""Chooses the models for `--model` and `--limit`."""

from collections.abc import Sequence

from tasks_data.base.errors import InputError, listing
from tasks_data.storage.layout import Task
from tasks_data.storage.model_names import read_model_names


def choose_models(
    tasks: Sequence[Task], names: Sequence[str], limit: int | None
) -> dict[str, list[str]]:
    """Each task's models that are named, or else all, up to `limit`. A task may be left out."""
    spellings = {task.name: _spellings(task) for task in tasks}
    known = {each for task in spellings.values() for model in task.values() for each in model}
    wanted = {
        part.strip() for name in names for part in ([name] if name in known else name.split(","))
    }
    if unknown := sorted(wanted - known):
        there = "".join(f" {task.name} has {listing(task.models, 4)}." for task in tasks[:4])
        raise InputError(f"There is no model {listing(map(repr, unknown))}.{there}")
    chosen = {
        task: [model for model, each in models.items() if not wanted or each & wanted][:limit]
        for task, models in spellings.items()
    }
    return {task: models for task, models in chosen.items() if models}


def _spellings(task: Task) -> dict[str, set[str]]:
    """model_7 may be named so, as 7 or by the file that it was imported from, and after TASK/."""
    own_names = read_model_names(task)
    return {
        model: {
            prefix + name
            for name in (model, model.removeprefix("model_"), own_names.get(model, model))
            for prefix in ("", f"{task.name}/")
        }
        for model in task.models
    }
