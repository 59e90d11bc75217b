"""Examines an earlier release's tasks for PyTorch support and for impossible accuracies.

New tasks are checked for both when they arrive. No PyTorch submission runs on an unexamined task.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, Update, func, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import begin_writing, lock, lock_exclusive
from competition.infrastructure.store import FileStore
from competition.specs.manifest import Manifest
from competition.statistics.outdated import mark_outdated
from competition.statistics.publication import revise_after_runs
from competition.tables import ChangeState, Competition, Phase, TaskChange, TaskVersion
from tasks_data.base.errors import InputError
from tasks_data.base.temporary import temporary_folder
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import task_obstacles
from tasks_data.readers.documents import parse_json, read_bytes
from tasks_data.reference import parse_reference
from tasks_data.storage.layout import CONFIG_FILE, REFERENCE_FILE

_IS_LATEST = TaskVersion.id.in_(select(func.max(TaskVersion.id)).group_by(TaskVersion.task_id))
_UNEXAMINED = (
    select(TaskVersion.id, TaskVersion.manifest)
    .add_columns(TaskVersion.reference_problems, TaskVersion.torch_obstacles)
    .where(TaskVersion.torch_obstacles.is_(None) | TaskVersion.reference_problems.is_(None))
    .where(_IS_LATEST)
)
_READY_CHANGES = select(TaskChange.id, TaskChange.tasks).filter_by(state=ChangeState.READY)


def task_upgrades(engine: Engine, store: FileStore) -> dict[str, Callable[[], None]]:
    """The work that is left, by a name for the log.

    It covers each task's latest version, and the changes that await confirmation.
    """
    with Session(engine) as session:
        versions = session.execute(_UNEXAMINED).all()
        changes = session.execute(_READY_CHANGES).all()
    upgrades: dict[str, Callable[[], None]] = {}
    for version_id, files, problems, obstacles in versions:
        args = (engine, store, version_id, Manifest(**files))
        if problems is None:
            upgrades[f"reference of task version {version_id}"] = partial(_check_reference, *args)
        if obstacles is None:
            upgrades[f"models of task version {version_id}"] = partial(_examine_models, *args)
    for change_id, tasks in changes:
        if any(map(_is_unexamined, tasks.values())):
            upgrades[f"task change {change_id}"] = partial(
                _examine_change, engine, store, change_id, tasks
            )
    return upgrades


def _check_reference(engine: Engine, store: FileStore, version_id: int, manifest: Manifest) -> None:
    """Problems make the phase's scores outdated, and its published ranking await a revision."""
    problems = _reference_problems(store, manifest)
    with Session(engine) as session, session.begin():
        begin_writing(session.connection())
        lock_exclusive(
            session, Competition, session.get_one(TaskVersion, version_id).task.competition_id
        )
        session.expire_all()
        version = lock(session, TaskVersion, version_id)
        if version.reference_problems is not None:  # Another process has done it.
            return
        version.reference_problems, task = problems, version.task
        if problems and task.phase_id and not task.withdrawn:
            phase = session.get_one(Phase, task.phase_id)
            mark_outdated(session, phase)
            revise_after_runs(phase, "A task's reference data had accuracies that cannot be right.")


def _reference_problems(store: FileStore, manifest: Manifest) -> list[str]:
    try:
        reference = parse_reference(store.read(manifest.reference), REFERENCE_FILE)
    except InputError as error:
        return str(error).splitlines()
    return [f"{REFERENCE_FILE} {problem}." for problem in reference.problems]


def _examine_models(engine: Engine, store: FileStore, version_id: int, manifest: Manifest) -> None:
    obstacles = _torch_obstacles(store, manifest)
    _write(engine, update(TaskVersion).filter_by(id=version_id).values(torch_obstacles=obstacles))


def _examine_change(
    engine: Engine, store: FileStore, change_id: int, tasks: dict[str, Any]
) -> None:
    examined = {
        name: files | {"torch_obstacles": _torch_obstacles(store, Manifest(**files))}
        for name, files in tasks.items()
        if _is_unexamined(files)
    }
    _write(engine, update(TaskChange).filter_by(id=change_id).values(tasks=tasks | examined))


def _is_unexamined(files: dict[str, Any] | None) -> bool:
    """`files` is a change's manifest for one task, or None if the task is to be withdrawn."""
    return files is not None and files.get("torch_obstacles") is None


def _torch_obstacles(store: FileStore, manifest: Manifest) -> list[str]:
    with temporary_folder() as folder:
        configs = {name: Path(folder, files.config) for name, files in manifest.models.items()}
        for path in set(configs.values()):
            store.fetch(path.name, path)
        return _first_invalid_config(configs) or task_obstacles(configs)


def _first_invalid_config(configs: dict[str, Path]) -> list[str]:
    """`task_obstacles` skips invalid configs, because the check of a new task refuses them."""
    for name, path in configs.items():
        try:
            parse_json(read_bytes(path), Architecture, CONFIG_FILE)
        except InputError as error:
            return [f"{name}: {error}"]
    return []


def _write(engine: Engine, statement: Update) -> None:
    with engine.begin() as connection:
        begin_writing(connection)
        connection.execute(statement)
