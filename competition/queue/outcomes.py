"""Stores how a leased model ended, and moves its evaluation on."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from competition.base.pin import describe_mismatch
from competition.infrastructure.database import DatabaseClock, lock
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.leases import IS_HELD, MAX_ATTEMPTS, RELEASED, REQUEUED, UPDATE_HELD, Claim
from competition.queue.scheduling import schedule_ready
from competition.queue.scoring import score_evaluation
from competition.queue.stages import OPEN_RUN_STATES, finish
from competition.queue.values import of_task_runs
from competition.statistics.publication import publish_due_revisions
from competition.tables import Evaluation, EvaluationState, Kind, ModelRun, RunState, TaskRun
from competition.tables.base import inline
from competition.tables.evaluations import seconds_held
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Outcome, Verdict

# A thousand slots run these all the time, so they are built once.
_LOCK_HELD = (
    select(TaskRun.evaluation_id, Evaluation.kind, DatabaseClock().label("now"))
    .add_columns(ModelRun.faults, ModelRun.leased_at, ModelRun.lease_expires_at)
    .select_from(ModelRun)
    .join(TaskRun)
    .join(Evaluation)
    .where(IS_HELD)
    .with_for_update(of=Evaluation, key_share=True)
)
_HAS_OPEN_RUN = (
    select(ModelRun.position)  # No join, as SQLite's RETURNING gets no names of tables.
    .where(of_task_runs(TaskRun.evaluation_id == bindparam("evaluation")))
    .where(ModelRun.state.in_(list(map(inline, OPEN_RUN_STATES))))
    .limit(inline(1))
    .scalar_subquery()
    .is_not(None)
)
_ADVANCE = (
    update(Evaluation)
    .where(Evaluation.id == bindparam("evaluation"))
    .values(slot_seconds=Evaluation.slot_seconds + bindparam("held"))
    .returning(_HAS_OPEN_RUN)
)


def store_outcome(
    platform: Platform,
    claim: Claim,
    outcome: Outcome,
    runtime: Mapping[str, Any],
    free_seconds: float = 0,
) -> bool:
    """Record how the model ended, and all that follows from it. False if the lease was lost.

    `free_seconds` went to files, sandboxes and the worker's self-tests, and cost the team nothing.
    """
    recorded = RuntimeProfile.from_record(claim.framework, runtime)
    # A sandbox's image or libraries may have been replaced since its worker described them.
    if (
        mismatch := describe_mismatch(claim.profile, recorded)
    ) and not outcome.verdict.is_our_fault:
        error = f"The model ran with {mismatch}. Restart the worker."
        outcome = Outcome(Verdict.PLATFORM_FAULT, error=error)
    with platform.writing() as session:
        state = end_lease(session, claim.model_run_id, claim.token, outcome, runtime, free_seconds)
    if state is None:
        return False
    if state is EvaluationState.SCORING:
        score_evaluation(platform, claim.evaluation_id)
    if state is not EvaluationState.RUNNING:
        schedule_ready(platform)
        publish_due_revisions(platform)
    return True


def end_lease(
    session: Session,
    run_id: int,
    token: str,
    outcome: Outcome,
    runtime: Mapping[str, Any],
    free_seconds: float = 0,
) -> EvaluationState | None:
    """Record a model's outcome. Only platform faults are retried.

    Returns the state in which that leaves its evaluation, or None if the lease was lost.
    """
    execute, held = session.connection().execute, {"run": run_id, "token": token}
    run = execute(_LOCK_HELD, held).first()
    if run is None:
        return None
    verdict = outcome.verdict
    columns = {
        "log": outcome.log,
        "error": outcome.error,
        "faults": run.faults + verdict.is_our_fault,
    }
    is_retried = verdict.is_our_fault and run.faults + 1 < MAX_ATTEMPTS
    ending = REQUEUED if is_retried else _as_done(outcome, runtime)
    # The run was read before the wait for the lock, so the token is compared again.
    if execute(UPDATE_HELD, held | columns | ending).first() is None:
        return None
    if is_retried:
        notify_after_commit(session)
        return EvaluationState.RUNNING
    if not verdict.is_our_fault:
        seconds = max(seconds_held(run.leased_at, run.lease_expires_at, run.now) - free_seconds, 0)
        advance = {"evaluation": run.evaluation_id, "held": seconds, "advanced_at": run.now}
        has_open_runs = execute(_ADVANCE, advance).scalar_one()
        if has_open_runs and verdict is Verdict.OK and run.kind is Kind.SCORED:
            return EvaluationState.RUNNING
    evaluation = lock(session, Evaluation, run.evaluation_id)
    if verdict is Verdict.OK and run.kind is Kind.SCORED:
        evaluation.state = EvaluationState.SCORING
    else:
        finish(session, evaluation, verdict)
    return evaluation.state


def _as_done(outcome: Outcome, runtime: Mapping[str, Any]) -> dict[str, object]:
    return {
        "state": RunState.DONE,
        "verdict": outcome.verdict,
        "value": outcome.value,
        "seconds": outcome.seconds,
        "peak_memory_bytes": outcome.peak_memory_bytes,
        "runtime": dict(runtime),
        **RELEASED,
    }
