"""Leases on single models: a slot claims one, renews it, and stores its outcome or returns it."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import Text, bindparam, cast, select, update
from sqlalchemy.orm import Session

from competition.base.pin import describe_mismatch
from competition.infrastructure.database import DatabaseClock, database_now, lock
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.pinning import fill_pin, pin_for_claim
from competition.queue.scheduling import schedule_ready
from competition.queue.scoring import score_evaluation
from competition.queue.stages import OPEN_RUN_STATES, finish
from competition.queue.unsandboxed import needs_sandbox
from competition.queue.values import of_task_runs
from competition.specs.manifest import Manifest, ModelDigests
from competition.statistics.publication import publish_due_revisions
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Priority,
    RunState,
    Submission,
    TaskRun,
    TaskVersion,
    Team,
)
from competition.tables.base import inline
from competition.tables.evaluations import seconds_held
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Outcome, Verdict
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.input_kind import InputKind

LEASE = timedelta(seconds=30)
RENEW_AFTER = timedelta(seconds=8)
MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Claim:
    """All that a slot needs to run one model. Files are named by their digests in the store.

    `profile` is the runtime on which the model has to run.
    """

    submission_id: int
    evaluation_id: int
    task_run_id: int
    model_run_id: int
    token: str = field(repr=False)
    submission_zip: str
    framework: Framework
    train_shards: tuple[str, ...]
    input_kind: InputKind
    model: ModelDigests
    limits: Limits
    is_background: bool
    profile: RuntimeProfile


_parse_manifest = lru_cache(maxsize=64)(Manifest.model_validate_json)

# A thousand slots run these all the time, so they are built once.
_LOCK_WORK = (
    select(
        TaskRun.evaluation_id,
        cast(TaskVersion.manifest, Text).label("manifest"),
        TaskVersion.has_code,
        Evaluation.submission_id,
        Evaluation.kind,
        Evaluation.priority,
        Evaluation.state,
        Evaluation.slot_seconds,
        Evaluation.time_limit_seconds,
        Evaluation.memory_limit_mb,
        Submission.phase_id,
        Submission.team_id,
        Submission.digest,
        Submission.framework,
    )
    .select_from(TaskRun)
    .join(TaskVersion)
    .join(Evaluation)
    .join(Submission)
    .where(TaskRun.id == bindparam("task_run"))
    .with_for_update(of=Evaluation, key_share=True)
)
_NEXT_RUN = (
    select(ModelRun.id)
    .filter_by(task_run_id=bindparam("task_run"), state=inline(RunState.PENDING))
    .order_by(ModelRun.position)
    .limit(inline(1))
    .correlate(None)
)
_LEASE_NEXT_RUN = (
    update(ModelRun)
    .where(ModelRun.id == _NEXT_RUN.scalar_subquery())
    .returning(ModelRun.id, ModelRun.model)
)
_SERVE_TEAM = update(Team).where(Team.id == bindparam("team"))
_LEASES = select(ModelRun.lease_token, ModelRun.lease_expires_at, DatabaseClock()).where(
    ModelRun.id.in_(bindparam("runs"))
)
_IS_HELD = (ModelRun.id == bindparam("run")) & (ModelRun.lease_token == bindparam("token"))
_UPDATE_HELD = update(ModelRun).where(_IS_HELD).returning(ModelRun.id)
_LOCK_HELD = (
    select(TaskRun.evaluation_id, Evaluation.kind, DatabaseClock().label("now"))
    .add_columns(ModelRun.faults, ModelRun.leased_at, ModelRun.lease_expires_at)
    .select_from(ModelRun)
    .join(TaskRun)
    .join(Evaluation)
    .where(_IS_HELD)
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
_RELEASED = {"lease_token": None, "lease_expires_at": None}
_REQUEUED = {"state": RunState.PENDING, **_RELEASED}


def claim_model(
    platform: Platform, task_run_id: int, worker: str, profiles: Collection[RuntimeProfile]
) -> Claim | None:
    """Lease the task run's next model, if it has one left and the slot matches the phase's pin.

    Unless it is for a trial, the claim pins what was open to the slot's profile.
    """
    with platform.writing() as session:
        execute = session.connection().execute
        work = execute(_LOCK_WORK, {"task_run": task_run_id}).one()
        if platform.settings.sandbox == "none" and (
            work.has_code or needs_sandbox(session, work.submission_id)
        ):
            return None
        profile = next((each for each in profiles if each.framework == work.framework), None)
        if profile is None:
            return None
        pin, now = pin_for_claim(
            session, work.phase_id, work.kind, profile, has_value=work.slot_seconds > 0
        )
        if not pin.matches(profile):
            return None
        token = secrets.token_hex(16)
        lease = {"worker": worker, "lease_token": token, "state": RunState.LEASED}
        times = {"leased_at": now, "lease_expires_at": now + LEASE}
        run = execute(_LEASE_NEXT_RUN, {"task_run": task_run_id, **lease, **times}).first()
        if run is None:
            return None
        if work.kind is Kind.SCORED and not pin.covers(profile):
            fill_pin(session, work.phase_id, profile)
        if work.state is EvaluationState.QUEUED:
            _start(session.get_one(Evaluation, work.evaluation_id))
        if work.team_id:
            served = {"served_at": now, "was_tried_last": work.kind is Kind.TRIAL}
            execute(_SERVE_TEAM, {"team": work.team_id, **served})
    content = _parse_manifest(work.manifest)
    return Claim(
        submission_id=work.submission_id,
        evaluation_id=work.evaluation_id,
        task_run_id=task_run_id,
        model_run_id=run.id,
        token=token,
        submission_zip=work.digest,
        framework=work.framework,
        train_shards=content.train_shards,
        input_kind=content.input_kind,
        model=content.models[run.model],
        limits=Limits(time_seconds=work.time_limit_seconds, memory_mb=work.memory_limit_mb),
        is_background=work.priority == Priority.BACKGROUND,
        profile=pin.filled(profile).profile(work.framework),
    )


def _start(evaluation: Evaluation) -> None:
    """Mark an evaluation as running. A scored one now spends the quota that it had reserved."""
    evaluation.state = EvaluationState.RUNNING
    if evaluation.kind is Kind.SCORED and evaluation.submission.charge is Charge.RESERVED:
        evaluation.submission.charge = Charge.SPENT


def renew_many(platform: Platform, claims: Collection[Claim]) -> list[Claim]:
    """Renew the leases, and return the claims that are still held.

    It can be called every second, because it writes a lease only every `RENEW_AFTER`.
    """
    if not claims:
        return []
    with platform.reading() as session:
        runs = [claim.model_run_id for claim in claims]
        leases = session.connection().execute(_LEASES, {"runs": runs}).all()
    is_fresh = {token: end - now > LEASE - RENEW_AFTER for token, end, now in leases if end}
    return [
        claim
        for claim in claims
        if claim.token in is_fresh and (is_fresh[claim.token] or _extend(platform, claim))
    ]


def _extend(platform: Platform, claim: Claim) -> bool:
    """Extend one lease in its own transaction, as `finish` locks several in another order."""
    with platform.writing() as session:
        held = {"run": claim.model_run_id, "token": claim.token}
        until = {"lease_expires_at": database_now(session) + LEASE}
        return session.connection().execute(_UPDATE_HELD, held | until).first() is not None


def hand_back(platform: Platform, claim: Claim) -> None:
    """Return the model to the queue. This uses none of its attempts."""
    with platform.writing() as session:
        lock(session, Evaluation, claim.evaluation_id)
        held = {"run": claim.model_run_id, "token": claim.token}
        if session.connection().execute(_UPDATE_HELD, held | _REQUEUED).first():
            notify_after_commit(session)


def store_outcome(
    platform: Platform,
    claim: Claim,
    outcome: Outcome,
    runtime: Mapping[str, Any],
    free_seconds: float = 0,
) -> bool:
    """Record how the model ended, and all that follows from it. False if the lease was lost.

    `free_seconds` went to the worker's tests of itself, and are not in the team's slot hours.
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
    ending = _REQUEUED if is_retried else _as_done(outcome, runtime)
    # The run was read before the wait for the lock, so the token is compared again.
    if execute(_UPDATE_HELD, held | columns | ending).first() is None:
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
        **_RELEASED,
    }
