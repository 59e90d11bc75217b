"""Queues the models of waiting evaluations, on the versions that their tasks have then."""

import time
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Exists, bindparam, exists, select
from sqlalchemy.orm import Session, aliased

from competition.infrastructure.database import database_now, lock
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.backlog import Group, count_by_group
from competition.queue.frameworks import tasks_rule_out, trial_task
from competition.queue.stages import cancel_unsupported, finish
from competition.queue.task_runs import add_runs
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    Phase,
    Priority,
    Submission,
    Task,
)
from competition.teams.quota import slot_hours_left
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

BATCH = 40
"""How many evaluations one call advances, so that rescoring a phase blocks no caller for long."""


def schedule_ready(platform: Platform) -> int:
    """Queue up to `BATCH` of the waiting evaluations that can start. Returns how many."""
    with platform.reading() as session:
        ready = sorted(
            (group.priority, evaluation_id)
            for group, counts in count_by_group(session).items()
            for evaluation_id in _ready_in(session, group, counts)
        )[:BATCH]
    for _, evaluation_id in ready:
        with platform.writing() as session:
            locked_at = time.monotonic()
            schedule_if_ready(session, lock(session, Evaluation, evaluation_id))
        if len(ready) == BATCH and platform.engine.name == "sqlite":
            # Other processes poll for SQLite's lock, and would not find it free in a long batch.
            time.sleep(time.monotonic() - locked_at)
    return len(ready)


def _ready_in(session: Session, group: Group, counts: Counter[EvaluationState]) -> Sequence[int]:
    """Baselines and re-runs are queued only one batch ahead of the slots.

    Otherwise a whole phase's models would be pending, and every claim and change would read them.
    """
    room = BATCH
    if group.priority == Priority.BACKGROUND:
        room -= counts[EvaluationState.QUEUED] + counts[EvaluationState.SCORING]
    if room <= 0 or not counts[EvaluationState.WAITING]:
        return []
    phase, waiting = session.get_one(Phase, group.phase_id), group.waiting().limit(room)
    if _lacks_tasks(phase, group.framework, group.kind):
        return []
    if not tasks_rule_out(phase, group.framework):
        waiting = waiting.where(~_HAS_EARLIER_UNFINISHED)
    return session.scalars(waiting).all()


def schedule_if_ready(session: Session, evaluation: Evaluation) -> None:
    """Queue a locked or new evaluation if it can start, or end it if it must not run."""
    if evaluation.state is not EvaluationState.WAITING or is_waiting_for_tasks(evaluation):
        return
    submission = evaluation.submission
    if tasks_rule_out(submission.phase, submission.framework):
        cancel_unsupported(session, evaluation)
        return
    if session.scalar(_IF_HELD_BACK, {"id": evaluation.id}):
        return
    if _is_over_cap(session, submission):
        evaluation.is_over_cap = True
        finish(session, evaluation, Verdict.CANCELLED)
        return
    tasks = _needed_tasks(submission.phase, submission.framework, evaluation.kind)
    versions = [task.version for task in tasks if task.version]
    if not versions:  # A trial for which no public task is left.
        finish(session, evaluation, Verdict.OK)
        return
    if sum(add_runs(session, evaluation, version) for version in versions):
        evaluation.state, evaluation.advanced_at = EvaluationState.QUEUED, database_now(session)
        notify_after_commit(session)
    else:
        evaluation.state = EvaluationState.SCORING


def is_waiting_for_tasks(evaluation: Evaluation) -> bool:
    """Whether one of its tasks is being prepared, or is unexamined for its framework."""
    submission = evaluation.submission
    return _lacks_tasks(submission.phase, submission.framework, evaluation.kind)


def _lacks_tasks(phase: Phase, framework: Framework, kind: Kind) -> bool:
    return not tasks_rule_out(phase, framework) and any(
        task.version is None or framework not in task.version.frameworks
        for task in _needed_tasks(phase, framework, kind)
    )


def _needed_tasks(phase: Phase, framework: Framework, kind: Kind) -> list[Task]:
    if kind is Kind.TRIAL:
        task = trial_task(phase, framework)
        return [task] if task else []
    return phase.scored_tasks


def _is_over_cap(session: Session, submission: Submission) -> bool:
    """Whether the team has used its slot hours since it uploaded this submission.

    Without this check, a team could queue all of its uploads before the first had used any time.
    """
    if submission.team_id is None or submission.charge is not Charge.RESERVED:
        return False
    return slot_hours_left(session, submission.team_id, submission.phase) == 0


def _has_earlier_unfinished() -> Exists:
    """The SQL condition that the team has an earlier, unfinished submission in the phase.

    A team's submissions are scored one at a time, in the order of their admission. Admission holds
    the team's lock, so an earlier id is never committed later.
    """
    earlier, its_evaluation = aliased(Submission), aliased(Evaluation)
    return exists().where(
        Evaluation.kind == Kind.SCORED,
        earlier.phase_id == Submission.phase_id,
        earlier.team_id == Submission.team_id,
        earlier.id < Submission.id,
        its_evaluation.submission_id == earlier.id,
        its_evaluation.is_official,
        its_evaluation.state != EvaluationState.FINISHED,
    )


_HAS_EARLIER_UNFINISHED = _has_earlier_unfinished()
_IF_HELD_BACK = (
    select(Evaluation.id)
    .join(Submission)
    .where(Evaluation.id == bindparam("id"), _HAS_EARLIER_UNFINISHED)
)
