"""Changes to tasks are proposed, checked and, where they would move scores, confirmed."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import OPERATOR, organized_competition, require_admin
from competition.base.errors import Conflict, NotFound, RequestError
from competition.base.paging import Paged, Paging
from competition.base.text import clean_name
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.advancing import rescore
from competition.queue.checks import Check, close_change, is_held
from competition.queue.frameworks import Obstacles, conflicts_with, require_no_conflict
from competition.specs.competition import ShownName
from competition.specs.manifest import Manifest
from competition.statistics.ranking import count_rescoring
from competition.tables import ChangeState, Competition, Phase, Task, TaskChange, User
from competition.tasks.exposure import exposure_conflicts, forbid_new_exposure
from competition.tasks.naming import name_conflicts, require_distinct_names, set_shown_names
from competition.tasks.versions import (
    Revision,
    content_of,
    contents_after,
    differences,
    has_submissions,
    revise,
)
from scoring_program.task_problems import metric_problems
from tasks_data.base.errors import listing
from tasks_data.reference import check_reference, parse_reference
from tasks_data.storage.layout import REFERENCE_FILE

MAX_ARCHIVE_BYTES = 64 * 2**30

_MAX_FILENAME_LENGTH = 200
_OPEN = (ChangeState.WAITING, ChangeState.CHECKING, ChangeState.READY)


def propose_archive(
    platform: Platform,
    actor: User,
    slug: str,
    phase_slug: str | None,
    filename: str,
    chunks: Iterable[bytes],
) -> int:
    """Stream a zip of tasks into the store, for a worker to check. No phase makes them public."""
    with platform.reading() as session:
        _phase_or_none(organized_competition(session, actor, slug), phase_slug)
    title = clean_name(PureWindowsPath(filename).name, "The archive's name", _MAX_FILENAME_LENGTH)
    upload = platform.store.add_upload(chunks)
    return _queue(platform, actor, slug, phase_slug, TaskChange(title=title, upload=upload))


def propose_path(
    platform: Platform, actor: User, slug: str, phase_slug: str | None, path: str
) -> int:
    """Queue a folder or zip on the server for a check. Workers must have the same path."""
    require_admin(actor, "name a path on the server")
    path = path.strip()
    if not (path.isprintable() and Path(path).is_absolute()):
        raise RequestError("Give the whole path of a folder or a zip, starting with /.")
    return _queue(platform, actor, slug, phase_slug, TaskChange(title=path, path=path))


def propose_reference(
    platform: Platform, actor: User, slug: str, task_id: int, content: bytes
) -> int:
    """Propose a corrected `model_configs.json` for a task. Returns the change's id."""
    with audited_transaction(platform, actor, slug) as transaction:
        task = find_task(transaction.session, actor, slug, task_id)
        manifest = content_of(task)
        if manifest is None:
            raise Conflict(f"{task.name} is still being prepared.")
        reference = parse_reference(content, REFERENCE_FILE)
        problems = check_reference(reference, list(manifest.models))
        if problems := problems or (metric_problems(reference) if task.phase_id else []):
            raise RequestError("\n".join(problems))
        digest, is_rebuildable = platform.store.add_bytes(content), reference.secret is False
        corrected = manifest.model_copy(
            update={"reference": digest, "is_rebuildable": is_rebuildable}
        )
        phase = transaction.session.get(Phase, task.phase_id or 0)
        tasks = {task.name: corrected}
        if problems := exposure_conflicts(
            transaction.session, transaction.competition, phase, tasks
        ):
            raise Conflict("\n".join(problems))
        return _await_confirmation(
            transaction, task, f"New reference data for {task.name}", corrected
        )


def propose_withdrawal(platform: Platform, actor: User, slug: str, task_id: int) -> int:
    """Propose to take a task out of the competition. Returns the change's id."""
    with audited_transaction(platform, actor, slug) as transaction:
        task = find_task(transaction.session, actor, slug, task_id)
        return _await_confirmation(transaction, task, f"Withdrawal of {task.name}", None)


def name_task(platform: Platform, actor: User, slug: str, task_id: int, shown: ShownName) -> None:
    """Choose the name that participants see. This needs no confirmation, as no score moves."""
    with audited_transaction(platform, actor, slug) as transaction:
        task = find_task(transaction.session, actor, slug, task_id)
        if task.phase_id is None:
            raise Conflict(f"{task.name} is public, so teams download it under that name.")
        set_shown_names(
            transaction, transaction.session.get_one(Phase, task.phase_id), {task.name: shown.name}
        )


def record_check_result(
    platform: Platform, check: Check, tasks: Mapping[str, Manifest], problems: list[str]
) -> None:
    """Record what a worker found. Valid tasks that change no score are applied at once."""
    with platform.writing() as session:
        competition_id = session.scalar(select(TaskChange.competition_id).where(is_held(check)))
        if competition_id is None:
            return
        transaction = AuditedTransaction(
            session, OPERATOR, lock_exclusive(session, Competition, competition_id)
        )
        change = session.scalar(select(TaskChange).where(is_held(check)).with_for_update())
        if change is None:
            return
        if change.phase:
            problems = problems or conflicts_with(change.phase, contents_after(change.phase, tasks))
            problems = problems or name_conflicts(change.phase, tasks)
        problems = problems or exposure_conflicts(
            session, transaction.competition, change.phase, tasks
        )
        change.tasks, change.problems = _as_json(tasks), problems
        if problems:
            state = ChangeState.FAILED
        elif has_submissions(session, change.phase) and differences(
            transaction.competition, change.phase, tasks
        ):
            state = ChangeState.READY
        else:
            state = ChangeState.APPLIED
            revise(transaction, change.phase, tasks)
        close_change(platform, change, state)


def confirm_change(
    platform: Platform, actor: User, slug: str, change_id: int, reason: str = ""
) -> None:
    """Apply a change that awaits confirmation, and start rescoring.

    `reason` is public, in the revision of a published ranking.
    """
    with audited_transaction(platform, actor, slug) as transaction:
        change = find_change(transaction.session, actor, slug, change_id)
        if change.state is not ChangeState.READY:
            raise Conflict(f"This change cannot be applied: its state is {change.state}.")
        _require_examined(revision_of(change))
        with forbid_new_exposure(transaction.session, transaction.competition):
            revise(transaction, change.phase, revision_of(change), reason)
        if change.phase:
            require_no_conflict(change.phase)
            require_distinct_names(change.phase)
        change.state = ChangeState.APPLIED
    rescore(platform)


def discard_change(platform: Platform, actor: User, slug: str, change_id: int) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        change = find_change(transaction.session, actor, slug, change_id)
        if change.state not in _OPEN:
            raise Conflict(f"This change cannot be discarded: its state is {change.state}.")
        close_change(platform, change, ChangeState.DISCARDED)
        transaction.record(f"Discarded the change {change.title}.")


def find_task(session: Session, viewer: User, slug: str, task_id: int) -> Task:
    competition = organized_competition(session, viewer, slug)
    task = session.get(Task, task_id)
    if task is None or task.competition_id != competition.id or task.withdrawn:
        raise NotFound(f"There is no task {task_id}.")
    return task


def find_change(session: Session, viewer: User, slug: str, change_id: int) -> TaskChange:
    competition = organized_competition(session, viewer, slug)
    change = session.get(TaskChange, change_id)
    if change is None or change.competition_id != competition.id:
        raise NotFound(f"There is no change {change_id}.")
    return change


def list_changes(session: Session, viewer: User, slug: str, paging: Paging) -> Paged[TaskChange]:
    """A page of the competition's task changes, the newest first."""
    changes = select(TaskChange).filter_by(competition=organized_competition(session, viewer, slug))
    return paging.of_query(session, changes.order_by(TaskChange.id.desc()))


def count_rescoring_after(session: Session, change: TaskChange) -> int:
    """Once the change is applied, how many submissions to its phase are still running again."""
    if change.state is not ChangeState.APPLIED or change.phase is None:
        return 0
    return count_rescoring(session, change.phase)


def revision_of(change: TaskChange) -> Revision:
    """The change's new manifests, by task name."""
    return {name: Manifest(**files) if files else None for name, files in change.tasks.items()}


def obstacles_in(revision: Revision) -> Obstacles:
    """What PyTorch cannot match in the revision's new tasks."""
    return {
        name: new.torch_obstacles for name, new in revision.items() if new and new.torch_obstacles
    }


def _require_examined(revision: Revision) -> None:
    """The preview cannot say which PyTorch submissions an unexamined task would cancel."""
    if names := [name for name, new in revision.items() if new and new.torch_obstacles is None]:
        raise Conflict(
            f"The files of {listing(names)} could not be read when the site was upgraded. Make "
            "them readable and run `pgdl admin migrate`, or upload the tasks again."
        )


def _as_json(revision: Revision) -> dict[str, object]:
    return {name: files and files.model_dump(mode="json") for name, files in revision.items()}


def _phase_or_none(competition: Competition, phase_slug: str | None) -> Phase | None:
    return phase_of(competition, phase_slug) if phase_slug else None


def _queue(
    platform: Platform, actor: User, slug: str, phase_slug: str | None, change: TaskChange
) -> int:
    with audited_transaction(platform, actor, slug) as transaction:
        change.phase = _phase_or_none(transaction.competition, phase_slug)
        change.competition, change.state = transaction.competition, ChangeState.WAITING
        transaction.session.add(change)
        transaction.record(f"Sent {change.title} to be checked.")
        notify_after_commit(transaction.session)
    return change.id


def _await_confirmation(
    transaction: AuditedTransaction, task: Task, title: str, manifest: Manifest | None
) -> int:
    change = TaskChange(
        competition_id=task.competition_id,
        phase_id=task.phase_id,
        title=title,
        state=ChangeState.READY,
        tasks=_as_json({task.name: manifest}),
    )
    transaction.session.add(change)
    transaction.session.flush()
    return change.id
