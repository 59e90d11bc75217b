"""Decides whether a task's code may run outside a sandbox on the user's own machine."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_data_path

from tasks_data.base.errors import InputError, listing
from tasks_data.models.code_import import code_digest
from tasks_data.models.factory_config import FactoryConfig, read_config
from tasks_data.storage.code import read_code
from tasks_data.storage.layout import ModelFiles, Task


def record_trust(files: ModelFiles) -> None:
    """Notes that this user made the model. Does nothing for one that has no code."""
    if record := _record(files):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def is_trusted(models: Iterable[ModelFiles]) -> bool:
    """Whether each of the models has no code, or has been recorded."""
    return all(record is None or record.exists() for record in map(_record, models))


def untrusted_names(tasks: Iterable[Task]) -> list[str]:
    return [task.name for task in tasks if not is_trusted(task.models.values())]


def require_trusted(tasks: Iterable[Task], remedy: str) -> None:
    """Raises InputError if a task has code that is not trusted. `remedy` says how to trust it."""
    if names := untrusted_names(tasks):
        raise InputError(describe_untrusted(names, remedy))


def describe_untrusted(names: Iterable[str], remedy: str) -> str:
    return (
        f"The models of {listing(names)} are built by code that you did not import on this "
        "machine. Without a sandbox it can do all that you can. "
        f"Read it in model_N/code, and if you trust it, {remedy}."
    )


def _record(files: ModelFiles) -> Path | None:
    """The file that marks the model as trusted, or None if it has no code that could run.

    Its name covers the function and the arguments too, since with others trusted code may do harm.
    """
    if files.code is None:
        return None
    try:
        config, code = read_config(files.config), read_code(files.code)
    except InputError:  # Loading stops at the same error, before any code runs.
        return None
    if not isinstance(config, FactoryConfig) or config.code_file is None:
        return None
    call = json.dumps([code_digest(code), config.factory, config.arguments], sort_keys=True)
    return user_data_path("pgdl") / "trusted-code" / hashlib.sha256(call.encode()).hexdigest()
