"""A slot's hold on one model: taken, renewed, and then settled or handed back."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from competition.database import database_now, lock
from competition.doorbell import ring_after_commit
from competition.manifest import ModelDigests
from competition.platform import Platform
from competition.queue.release import release_ready
from competition.queue.scoring import score_evaluation
from competition.queue.stages import OPEN_RUN_STATES, finish
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Priority,
    RunState,
    TaskRun,
)
from ingestion_program.limits import Limits
from ingestion_program.verdicts import Outcome, Verdict

LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 3

_RENEW_AFTER = timedelta(seconds=5)


@dataclass(frozen=True)
class Claim:
    """All that a slot needs to run one model. Files are named by their digests in the store."""

    submission_id: int
    evaluation_id: int
    task_run_id: int
    model_run_id: int
    token: str = field(repr=False)
    submission_zip: str
    train_shards: tuple[str, ...]
    model: ModelDigests
    limits: Limits
    is_background: bool


def claim_model(platform: Platform, task_run_id: int, worker: str) -> Claim | None:
    """Lease the task run's next model, if it has one left."""
    with platform.writing() as session:
        task_run = session.get_one(TaskRun, task_run_id)
        evaluation = lock(session, Evaluation, task_run.evaluation_id)
        run = session.scalar(
            select(ModelRun)
            .filter_by(task_run_id=task_run_id, state=RunState.PENDING)
            .order_by(ModelRun.position)
            .limit(1)
        )
        if run is None:
            return None
        now, token = database_now(session), secrets.token_hex(16)
        run.state, run.worker = RunState.LEASED, worker
        run.lease_token, run.lease_expires_at = token, now + LEASE
        evaluation.state = EvaluationState.RUNNING
        submission = evaluation.submission
        if evaluation.kind is Kind.SCORED and submission.charge is Charge.RESERVED:
            submission.charge = Charge.SPENT
        if submission.team:
            submission.team.served_at = now
            submission.team.was_tried_last = evaluation.kind is Kind.TRIAL
        manifest = task_run.task_version.manifest
        return Claim(
            submission_id=submission.id,
            evaluation_id=evaluation.id,
            task_run_id=task_run_id,
            model_run_id=run.id,
            token=token,
            submission_zip=submission.digest,
            train_shards=tuple(manifest["train_shards"]),
            model=ModelDigests(**manifest["models"][run.model]),
            limits=Limits(
                time_seconds=evaluation.time_limit_seconds, memory_mb=evaluation.memory_limit_mb
            ),
            is_background=evaluation.priority == Priority.BACKGROUND,
        )


def renew(platform: Platform, claim: Claim) -> bool:
    """Extend the lease, or return False: it was lost, or its evaluation has ended.

    Cheap enough to call every second, as it writes only every few.
    """
    held = (ModelRun.id == claim.model_run_id) & (ModelRun.lease_token == claim.token)
    with platform.reading() as session:
        expires_at = session.scalar(select(ModelRun.lease_expires_at).where(held))
        if expires_at is None or expires_at - database_now(session) > LEASE - _RENEW_AFTER:
            return expires_at is not None
    with platform.writing() as session:
        extend = update(ModelRun).where(held).values(lease_expires_at=database_now(session) + LEASE)
        return session.scalar(extend.returning(ModelRun.id)) is not None


def hand_back(platform: Platform, claim: Claim) -> None:
    """Return the model to the queue. This uses none of its attempts."""
    with platform.writing() as session:
        lock(session, Evaluation, claim.evaluation_id)
        if run := _held_run(session, claim):
            _requeue(session, run)


def store_outcome(
    platform: Platform, claim: Claim, outcome: Outcome, runtime: Mapping[str, Any]
) -> bool:
    """Record how the model ended, and all that follows from it. False if the lease was lost."""
    with platform.writing() as session:
        evaluation = lock(session, Evaluation, claim.evaluation_id)
        run = _held_run(session, claim)
        if run is None:
            return False
        settle(session, evaluation, run, outcome, runtime)
    if evaluation.state is EvaluationState.SCORING:
        score_evaluation(platform, evaluation.id)
    if evaluation.state is not EvaluationState.RUNNING:
        release_ready(platform)
    return True


def settle(
    session: Session,
    evaluation: Evaluation,
    run: ModelRun,
    outcome: Outcome,
    runtime: Mapping[str, Any],
) -> None:
    """End a lease of a locked evaluation. Only our own faults are tried again."""
    run.log, run.error = outcome.log, outcome.error
    if outcome.verdict.is_our_fault:
        run.faults += 1
        if run.faults < MAX_ATTEMPTS:
            _requeue(session, run)
            return
    run.state, run.lease_token, run.lease_expires_at = RunState.DONE, None, None
    run.verdict, run.value, run.runtime = outcome.verdict, outcome.value, dict(runtime)
    run.seconds, run.peak_memory_bytes = outcome.seconds, outcome.peak_memory_bytes
    if outcome.verdict is not Verdict.OK or evaluation.kind is Kind.TRIAL:
        finish(session, evaluation, outcome.verdict)
    elif not _has_open_runs(session, evaluation):
        evaluation.state = EvaluationState.SCORING


def _held_run(session: Session, claim: Claim) -> ModelRun | None:
    return session.scalar(
        select(ModelRun).filter_by(id=claim.model_run_id, lease_token=claim.token)
    )


def _requeue(session: Session, run: ModelRun) -> None:
    run.state, run.lease_token, run.lease_expires_at = RunState.PENDING, None, None
    ring_after_commit(session)


def _has_open_runs(session: Session, evaluation: Evaluation) -> bool:
    is_open = exists().where(
        TaskRun.evaluation_id == evaluation.id,
        ModelRun.task_run_id == TaskRun.id,
        ModelRun.state.in_(OPEN_RUN_STATES),
    )
    return session.execute(select(is_open)).scalar_one()
