"""Finds in an earlier release's tasks what PyTorch cannot match, and impossible accuracies.

New tasks are checked for both. A migration has no store, so it leaves stored ones unexamined, and
no PyTorch submission runs on those. Files are read outside any transaction.
"""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import structlog
from sqlalchemy import Engine, Update, func, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import begin_writing, exclude
from competition.infrastructure.store import FileStore, LostFile, StoreError
from competition.specs.manifest import Manifest
from competition.statistics.outdated import mark_outdated
from competition.statistics.publication import revise_after_runs
from competition.tables import ChangeState, Competition, Phase, TaskChange, TaskVersion
from competition.tables.base import utc_now
from tasks_data.base.errors import InputError
from tasks_data.models.model_config import read_architecture
from tasks_data.models.torch_support import task_obstacles
from tasks_data.reference import parse_reference
from tasks_data.storage.layout import CONFIG_FILE, REFERENCE_FILE

RETRY_AFTER = timedelta(minutes=5)

_IS_LATEST = TaskVersion.id.in_(select(func.max(TaskVersion.id)).group_by(TaskVersion.task_id))
_UNEXAMINED = select(TaskVersion.id, TaskVersion.unreadable_at).where(
    TaskVersion.torch_obstacles.is_(None) | TaskVersion.reference_problems.is_(None), _IS_LATEST
)

log = structlog.get_logger()


def examine_stored_tasks(engine: Engine, store: FileStore) -> None:
    """Each task's latest version, and the changes that await confirmation. Raises no StoreError."""
    examine_versions(engine, store, retry_after=timedelta(0))
    with Session(engine) as session:
        ready = select(TaskChange.id, TaskChange.tasks).filter_by(state=ChangeState.READY)
        changes = session.execute(ready).all()
    for change_id, tasks in changes:
        try:
            examine_change(engine, store, change_id, tasks)
        except StoreError as error:
            log.warning("a change of tasks cannot be examined", change=change_id, error=str(error))
            if not isinstance(error, LostFile):
                return


def examine_versions(
    engine: Engine, store: FileStore, retry_after: timedelta = RETRY_AFTER
) -> None:
    """One small query, unless a version is unexamined and has not lately proved unreadable."""
    with Session(engine) as session:
        unexamined = session.execute(_UNEXAMINED).all()
    due = [key for key, failed in unexamined if not failed or failed <= utc_now() - retry_after]
    for version_id in due:
        with Session(engine) as session:
            version = session.get_one(TaskVersion, version_id)
            manifest = Manifest(**version.manifest)
        itself = update(TaskVersion).filter_by(id=version_id)
        try:
            if version.reference_problems is None:
                _record_problems(engine, version_id, _read_problems(store, manifest))
            if version.torch_obstacles is None:
                _write(engine, itself.values(torch_obstacles=_read_obstacles(store, manifest)))
        except StoreError as error:
            log.warning("a task cannot be examined", version=version_id, error=str(error))
            if not isinstance(error, LostFile):  # The store is out of reach for the others too.
                all_due = update(TaskVersion).where(TaskVersion.id.in_(due))
                _write(engine, all_due.values(unreadable_at=utc_now()))
                return
            _write(engine, itself.values(unreadable_at=utc_now()))


def examine_change(engine: Engine, store: FileStore, change_id: int, tasks: dict[str, Any]) -> bool:
    """Complete the `tasks` of a change that is ready. True if that found new obstacles."""
    found = {
        name: _read_obstacles(store, Manifest(**files))
        for name, files in tasks.items()
        if files and files.get("torch_obstacles") is None
    }
    if found:
        examined = {name: tasks[name] | {"torch_obstacles": found[name]} for name in found}
        _write(engine, update(TaskChange).filter_by(id=change_id).values(tasks=tasks | examined))
    return any(found.values())


def _read_problems(store: FileStore, manifest: Manifest) -> list[str]:
    try:
        reference = parse_reference(store.read(manifest.reference), REFERENCE_FILE)
    except InputError as error:
        return str(error).splitlines()
    return [f"{REFERENCE_FILE} {problem}." for problem in reference.problems]


def _record_problems(engine: Engine, version_id: int, problems: list[str]) -> None:
    """With any, the phase's scores are outdated, and a published ranking awaits a revision."""
    with Session(engine) as session, session.begin():
        begin_writing(session.connection())
        version = session.get_one(TaskVersion, version_id)
        task = version.task
        exclude(session, Competition, task.competition_id)
        version.reference_problems = problems
        if problems and task.phase_id and not task.withdrawn:
            phase = session.get_one(Phase, task.phase_id)
            mark_outdated(session, phase)
            revise_after_runs(phase, "A task's reference data had accuracies that cannot be right.")


def _read_obstacles(store: FileStore, manifest: Manifest) -> list[str]:
    with TemporaryDirectory(prefix="pgdl-") as folder:
        configs = {name: Path(folder, files.config) for name, files in manifest.models.items()}
        for path in set(configs.values()):
            store.fetch(path.name, path)
        return _invalid(configs) or task_obstacles(configs)


def _invalid(configs: dict[str, Path]) -> list[str]:
    """`task_obstacles` skips these, which the check of a new task would have refused."""
    for name, path in configs.items():
        try:
            read_architecture(path)
        except InputError as error:
            return [f"{name}: {str(error).replace(str(path), CONFIG_FILE)}"]
    return []


def _write(engine: Engine, statement: Update) -> None:
    with engine.begin() as connection:
        begin_writing(connection)
        connection.execute(statement)
