"""Changes tasks by adding versions, whose content is immutable, and rescores their phase."""

from collections.abc import Mapping

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction
from competition.base.errors import Conflict
from competition.queue.bulk import lock_unfinished
from competition.specs.manifest import Manifest
from competition.statistics.outdated import mark_outdated
from competition.statistics.publication import public_reason, revise_after_runs
from competition.tables import Competition, Event, Phase, Submission, Task, TaskVersion
from competition.tasks.rescoring import apply_rescoring, plan_rescoring

Revision = Mapping[str, Manifest | None]
"""By name, a task's new content, or `None` to withdraw it. Other tasks stay as they are."""


def tasks_in(competition: Competition, phase: Phase | None) -> dict[str, Task]:
    """A phase's tasks, or with no phase the public ones."""
    return {task.name: task for task in (phase.scored_tasks if phase else competition.public_tasks)}


def content_of(task: Task | None) -> Manifest | None:
    """The manifest of a task's current version, or None if there is none."""
    if task is None or task.version is None:
        return None
    return Manifest(**task.version.manifest, torch_obstacles=task.version.torch_obstacles)


def set_content(task: Task, manifest: Manifest) -> None:
    """Add a version to the task, unless it has this content already."""
    if content_of(task) != manifest:
        task.versions.append(
            TaskVersion(
                manifest=manifest.content(),
                torch_obstacles=manifest.torch_obstacles,
                is_torch=manifest.is_torch,
                has_code=manifest.has_code,
            )
        )


def differences(competition: Competition, phase: Phase | None, revision: Revision) -> Revision:
    """The part of a revision that differs from the present tasks."""
    tasks = tasks_in(competition, phase)
    return {
        name: manifest
        for name, manifest in revision.items()
        if (content_of(tasks.get(name)) != manifest if manifest else name in tasks)
    }


def has_submissions(session: Session, phase: Phase | None) -> bool:
    if phase is None:
        return False
    return session.execute(select(exists().where(Submission.phase_id == phase.id))).scalar_one()


def place_task(transaction: AuditedTransaction, phase: Phase | None, name: str) -> Task:
    """The task of that name, which is created or brought back if need be."""
    place = {"competition_id": transaction.competition.id, "phase_id": phase.id if phase else None}
    task = transaction.session.scalar(select(Task).filter_by(name=name, **place)) or Task(
        name=name, **place
    )
    task.withdrawn = False
    transaction.session.add(task)
    transaction.session.flush()
    transaction.session.expire(transaction.competition, ["tasks"])
    if phase:
        transaction.session.expire(phase, ["tasks"])
    return task


def contents_after(phase: Phase, revision: Revision) -> dict[str, Manifest]:
    """By name, the phase's tasks as the revision leaves them, except those being prepared."""
    tasks = {task.name: content_of(task) for task in phase.scored_tasks} | dict(revision)
    return {name: content for name, content in tasks.items() if content}


def revise(
    transaction: AuditedTransaction, phase: Phase | None, revision: Revision, reason: str = ""
) -> None:
    """Apply a revision to a phase's tasks, or to the public ones. Call `rescore` after the commit.

    `reason` is public, in the revision of a published ranking.
    """
    revision = differences(transaction.competition, phase, revision)
    where = phase.title if phase else "the public tasks"
    for name, manifest in revision.items():
        task = place_task(transaction, phase, name)
        if manifest:
            set_content(task, manifest)
            transaction.record(f"Put version {len(task.versions)} of the task {name} into {where}.")
        else:
            task.withdrawn = True
            transaction.record(f"Withdrew the task {name} from {where}.")
    if revision and phase and has_submissions(transaction.session, phase):
        if not phase.scored_tasks:
            raise Conflict(f"{phase.title} has submissions, so it must keep a task.")
        apply_task_change(transaction.session, phase, reason)
        transaction.tell(Event.PHASE_RESCORED, phase.id)


def apply_task_change(session: Session, phase: Phase, reason: str = "") -> None:
    """Mark scores as outdated and open re-runs, after this transaction changed the tasks."""
    lock_unfinished(session, phase)
    mark_outdated(session, phase)
    apply_rescoring(session, phase, plan_rescoring(session, phase, contents_after(phase, {})))
    revise_after_runs(phase, public_reason("The tasks changed", reason))
