"""The status of the site's queue: how much waits, whether it advances, and when it should end."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.base.pin import describe, serves
from competition.infrastructure.database import database_now
from competition.queue.backlog import estimate_rerun_models
from competition.queue.checks import count_due_checks
from competition.queue.frameworks import labels
from competition.queue.heartbeats import Fleet, live_fleet
from competition.queue.pinning import pins_by_phase
from competition.queue.stages import OPEN_RUN_STATES
from competition.tables import (
    UNFINISHED,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    RunState,
    Submission,
    TaskRun,
)
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

STALL_WARNING_AFTER = timedelta(seconds=60)
"""With workers alive, how long work may go without a result before there is a warning."""

_ModelsLeft = Counter[tuple[RuntimeProfile, int | None]]
"""Counts models by pinned profile and evaluation id. The id is None if they have no runs yet."""

_PACE_SAMPLE = 50
_IS_SCHEDULED = Evaluation.state.in_(
    (EvaluationState.QUEUED, EvaluationState.RUNNING, EvaluationState.SCORING)
)


@dataclass(frozen=True)
class QueueStatus:
    """The queue's counts, its estimated end, and a `warning` if it is not advancing.

    `evaluations` counts the unfinished ones by state. `missing_frameworks` are those that work
    needs and the running workers lack, and `missing_runtimes` describes the pins that no worker
    with the framework matches. `drain_seconds` is None while either list has an item, without a
    slot, or before any model has been timed.
    """

    evaluations: dict[str, int]
    models_running: int
    models_waiting: int
    checks_waiting: int
    slots: int
    drain_seconds: float | None
    warning: str | None
    missing_frameworks: list[Framework]
    missing_runtimes: list[str]


def queue_status(session: Session) -> QueueStatus:
    now, fleet = database_now(session), live_fleet(session)
    of_run = (Submission.phase_id, Submission.framework, TaskRun.evaluation_id, ModelRun.state)
    open_runs = session.execute(
        select(*of_run, func.count())
        .select_from(TaskRun)
        .join(ModelRun)
        .join(Evaluation, TaskRun.evaluation)
        .join(Submission)
        .where(ModelRun.state.in_(OPEN_RUN_STATES))
        .group_by(*of_run)
    ).all()
    left, pins = _unscheduled_models(session), pins_by_phase(session)
    for phase_id, framework, evaluation_id, _, count in open_runs:
        left[pins[phase_id].profile(framework), evaluation_id] += count
    for group, models in estimate_rerun_models(session).items():
        left[pins[group.phase_id].profile(group.framework), None] += models
    running = sum(count for *_, state, count in open_runs if state is RunState.LEASED)
    evaluations, checks = unfinished_evaluations(session), count_due_checks(session)
    needed = {pinned for pinned, _ in left} if fleet.slots else set()
    unserved = [pinned for pinned in needed if not fleet.slots_for([pinned])]
    lacking = {pinned.framework for pinned in unserved}.difference(fleet.frameworks)
    missing = [each for each in Framework if each in lacking]
    unmatched = sorted(describe(each) for each in unserved if each.framework not in lacking)
    warnings = [_warning(session, now, fleet)] if checks or any(evaluations.values()) else []
    if missing:
        warnings.append(f"Work is waiting for {labels(missing)}, which no running worker has.")
    warnings += [
        f"Work is waiting for a runtime that no running worker has: {each}." for each in unmatched
    ]
    return QueueStatus(
        evaluations=evaluations,
        models_running=running,
        models_waiting=left.total() - running,
        checks_waiting=checks,
        slots=fleet.slots,
        drain_seconds=None if unserved else _drain_seconds(session, +left, fleet),
        warning=" ".join(filter(None, warnings)) or None,
        missing_frameworks=missing,
        missing_runtimes=unmatched,
    )


def unfinished_evaluations(session: Session) -> dict[str, int]:
    """How many evaluations are in each unfinished state."""
    counts = session.execute(
        select(Evaluation.state, func.count())
        .where(Evaluation.state.in_(UNFINISHED))
        .group_by(Evaluation.state)
    )
    return {state.value: 0 for state in UNFINISHED} | {state.value: n for state, n in counts}


def finished_evaluations(session: Session) -> dict[str, int]:
    """How many evaluations have ended with each verdict since the site began."""
    counts = dict(
        session.execute(select(Evaluation.verdict, func.count()).group_by(Evaluation.verdict)).all()
    )
    return {verdict.value: counts.get(verdict, 0) for verdict in Verdict}


def total_slot_seconds(session: Session) -> float:
    return session.scalar(select(func.sum(Evaluation.slot_seconds))) or 0


def _unscheduled_models(session: Session) -> _ModelsLeft:
    """Count the models of submissions that are on trial or waiting, and so have no runs yet."""
    has_no_runs = (Evaluation.state == EvaluationState.WAITING) | (Evaluation.kind == Kind.TRIAL)
    by_phase = session.execute(
        select(Phase, Submission.framework, func.count())
        .select_from(Phase)
        .join(Submission)
        .join(Evaluation)
        .where(Evaluation.state.in_(UNFINISHED), has_no_runs, Evaluation.source_id.is_(None))
        .group_by(Phase.id, Submission.framework)
    )
    unscheduled = _ModelsLeft()
    for phase, framework, submissions in by_phase.all():
        versions = [task.version for task in phase.scored_tasks if task.version]
        models = sum(len(version.manifest["models"]) for version in versions)
        unscheduled[phase.runtime.pin.profile(framework), None] += submissions * models
    return unscheduled


def _drain_seconds(session: Session, left: _ModelsLeft, fleet: Fleet) -> float | None:
    """Estimate the time until the queue is empty.

    Each evaluation continues at its own pace, or at that of recent ones if it has none yet.
    """
    if not left:
        return 0
    timed = select(Evaluation.id).where(Evaluation.slot_seconds > 0)
    latest = session.scalars(timed.order_by(Evaluation.advanced_at.desc()).limit(_PACE_SAMPLE))
    samples = session.execute(
        select(Evaluation.id, Evaluation.slot_seconds, func.count())
        .join(TaskRun)
        .join(ModelRun)
        .where(Evaluation.id.in_({*latest, *(key for _, key in left if key)}))
        .where(ModelRun.state == RunState.DONE, ModelRun.leased_at.is_not(None))
        .group_by(Evaluation.id)
    ).all()
    if not (samples and fleet.slots):
        return None
    paces: dict[int | None, float] = {key: seconds / models for key, seconds, models in samples}
    usual = sum(seconds for _, seconds, _ in samples) / sum(models for _, _, models in samples)

    def seconds_for(pinned: set[RuntimeProfile]) -> float:
        counts = [(key, count) for (each, key), count in left.items() if each in pinned]
        work = sum(count * paces.get(key, usual) for key, count in counts)
        return work and work / min(fleet.slots_for(pinned), sum(n for _, n in counts))

    # The few workers that can take some of the work may need longer than the whole fleet does.
    needed = {pinned for pinned, _ in left}
    slots_of = {
        pinned: {slot for slot in fleet.slots_by_profiles if serves(slot, pinned)}
        for pinned in needed
    }
    groups = [{each for each in needed if slots_of[each] <= slots} for slots in slots_of.values()]
    return max(map(seconds_for, [needed, *groups]))


def has_unscorable(session: Session) -> bool:
    """Whether an evaluation waits to be scored because its reference data cannot be read."""
    waiting = select(Evaluation.id).filter_by(state=EvaluationState.SCORING)
    return session.scalar(waiting.where(Evaluation.unscorable_since.is_not(None))) is not None


def _warning(session: Session, now: datetime, fleet: Fleet) -> str | None:
    if has_unscorable(session):
        return "Results wait to be scored, because the reference data cannot be read."
    held_since = session.scalar(
        select(func.min(ModelRun.leased_at)).where(
            ModelRun.state == RunState.LEASED, ModelRun.lease_expires_at > now
        )
    )
    if not (fleet.slots or held_since):
        return "Work is waiting, and no worker can take it."
    # A recent lease proves nothing: workers may be taking a model only to hand it back.
    if held_since and now - held_since > STALL_WARNING_AFTER:
        return None
    oldest = _oldest_with_worker(session, fleet)
    last_result = select(func.max(Evaluation.advanced_at)).where(Evaluation.slot_seconds > 0)
    if (
        oldest
        and (idle := now - max(oldest, session.scalar(last_result) or oldest)) > STALL_WARNING_AFTER
    ):
        minutes = idle // timedelta(minutes=1)
        return f"Work has waited for {minutes} min, and no worker gets on with it."
    return None


def _oldest_with_worker(session: Session, fleet: Fleet) -> datetime | None:
    """When the longest-idle evaluation last advanced, among those that a worker can take.

    The others have a warning of their own.
    """
    scheduled = session.execute(
        select(Submission.phase_id, Submission.framework, func.min(Evaluation.advanced_at))
        .join(Evaluation)
        .where(_IS_SCHEDULED)
        .group_by(Submission.phase_id, Submission.framework)
    ).all()
    pins = pins_by_phase(session)
    return min(
        (
            since
            for phase_id, framework, since in scheduled
            if since and (not fleet.slots or fleet.slots_for([pins[phase_id].profile(framework)]))
        ),
        default=None,
    )
