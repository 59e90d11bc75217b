"""Puts hidden tasks into another phase: by moving one, or by opening a benchmark on them."""

from datetime import datetime
from itertools import count

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.base.errors import Conflict, RescoreRequired
from competition.infrastructure.platform import Platform
from competition.organizing.phases import set_phase
from competition.queue.advancing import rescore
from competition.queue.frameworks import require_no_conflict
from competition.specs.competition import QUOTAS, PhaseSettings
from competition.tables import Phase, Results, Task, User
from competition.tasks.changes import find_task
from competition.tasks.exposure import forbid_new_exposure
from competition.tasks.naming import set_shown_names
from competition.tasks.preview import describe_preview, preview
from competition.tasks.versions import Revision, content_of, has_submissions, revise


def move_task(
    platform: Platform,
    actor: User,
    slug: str,
    task_id: int,
    phase_slug: str,
    *,
    may_rescore: bool = False,
) -> None:
    """Move a hidden task to another phase. If either has submissions, that needs `may_rescore`."""
    with audited_transaction(platform, actor, slug) as transaction:
        task = find_task(transaction.session, actor, slug, task_id)
        target = phase_of(transaction.competition, phase_slug)
        source = _require_movable(transaction, task, target)
        revisions: dict[Phase, Revision] = {
            source: {task.name: None},
            target: {task.name: content_of(task)},
        }
        affected = {
            phase.id: revision
            for phase, revision in revisions.items()
            if has_submissions(transaction.session, phase)
        }
        is_allowed = may_rescore or not affected
        if is_allowed:
            with forbid_new_exposure(transaction.session, transaction.competition):
                for phase, revision in revisions.items():
                    revise(transaction, phase, revision)
            set_shown_names(transaction, target, {task.name: task.shown_name})
            require_no_conflict(target)
    if not is_allowed:
        raise RescoreRequired(_describe_rescoring(platform, affected))
    rescore(platform)


def open_benchmark(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> str:
    """Add a last phase that never closes, on a published phase's tasks. Returns its slug."""
    with audited_transaction(platform, actor, slug) as transaction:
        source = phase_of(transaction.competition, phase_slug)
        if not source.is_published:
            raise Conflict(f"Publish the results of {source.title} first.")
        if source.is_released:
            raise Conflict(f"The tasks of {source.title} are released, with their answers.")
        if existing := benchmark_of(source):
            raise Conflict(f"{existing.title} is open on these tasks already.")
        tasks = source.scored_tasks
        with forbid_new_exposure(transaction.session, transaction.competition):
            phase = set_phase(transaction, _benchmark_settings(source, now), is_last=True)
            phase.runtime.pin = phase.runtime.settled = source.runtime.settled
            revise(transaction, phase, {task.name: content_of(task) for task in tasks})
        set_shown_names(transaction, phase, {task.name: task.shown_name for task in tasks})
    return phase.slug


def benchmark_of(source: Phase) -> Phase | None:
    """A later phase that never closes and has the same tasks."""

    def contents(phase: Phase) -> Revision:
        return {task.name: content_of(task) for task in phase.scored_tasks}

    later = (each for each in source.competition.phases if each.position > source.position)
    lasting = (each for each in later if each.closes_at is None and not each.is_finished)
    return next((each for each in lasting if contents(each) == contents(source)), None)


def _benchmark_settings(source: Phase, now: datetime) -> PhaseSettings:
    taken = {phase.slug for phase in source.competition.phases}
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    suffix = next(each for each in suffixes if f"benchmark{each}" not in taken)
    kept = PhaseSettings.of(source).model_dump(exclude={*QUOTAS, "max_slot_hours"})
    return PhaseSettings(
        **kept
        | {"slug": f"benchmark{suffix}", "title": f"Benchmark{suffix.replace('-', ' ')}"}
        | {"opens": now.replace(microsecond=0), "closes": None}
        | {"takes_uploads": True, "results": Results.LIVE}
    )


def _require_movable(transaction: AuditedTransaction, task: Task, target: Phase) -> Phase:
    """Returns the phase that has the task now."""
    if task.phase_id is None:
        raise Conflict(f"{task.name} is public, so it cannot be hidden in a phase.")
    if task.version is None:
        raise Conflict(f"{task.name} is still being prepared.")
    source = transaction.session.get_one(Phase, task.phase_id)
    if any(other.name == task.name for other in target.scored_tasks):
        raise Conflict(f"{target.title} already has a task named {task.name}.")
    for phase in (source, target):
        if phase.is_finished:
            raise Conflict(f"The results of {phase.title} are published, so its tasks stay.")
    if len(source.scored_tasks) == 1 and has_submissions(transaction.session, source):
        raise Conflict(f"{source.title} has submissions, so it must keep a task.")
    return source


def _describe_rescoring(platform: Platform, by_phase: dict[int, Revision]) -> str:
    lines = []
    with platform.reading() as session:
        for phase_id, revision in by_phase.items():
            phase = session.get_one(Phase, phase_id)
            lines.append(f"{phase.title} has submissions, whose scores would change.")
            if None in revision.values() and not phase.is_sealed:
                lines.append("Teams have seen scores on this task, and may have tuned to it.")
            lines += describe_preview(preview(session, platform.store, phase, revision))
    return "\n".join(lines)
