"""Leases on single models: a slot claims one, renews it, and may return it."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache

from sqlalchemy import Text, bindparam, cast, select, update

from competition.infrastructure.database import DatabaseClock, database_now, lock
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.pinning import fill_pin, pin_for_claim
from competition.queue.unsandboxed import needs_sandbox
from competition.specs.manifest import Manifest, ModelDigests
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
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.profile import RuntimeProfile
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
IS_HELD = (ModelRun.id == bindparam("run")) & (ModelRun.lease_token == bindparam("token"))
UPDATE_HELD = update(ModelRun).where(IS_HELD).returning(ModelRun.id)
RELEASED = {"lease_token": None, "lease_expires_at": None}
REQUEUED = {"state": RunState.PENDING, **RELEASED}


def claim_model(
    platform: Platform,
    task_run_id: int,
    worker: str,
    profiles: Collection[RuntimeProfile],
    *,
    must_wait: bool = False,
) -> Claim | None:
    """Lease the task run's next model, if it has one left and the slot matches the phase's pin.

    Unless it is for a trial, the claim pins what was open to the slot's profile. A slot that
    `must_wait` for files or a sandbox calls `record_wait` once it has them.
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
        wait = {"waited_seconds": None if must_wait else 0}
        run = execute(_LEASE_NEXT_RUN, {"task_run": task_run_id, **lease, **times, **wait}).first()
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


def record_wait(platform: Platform, claim: Claim, seconds: float) -> None:
    """Note that the model starts, so that its team pays from now on if it is cut off."""
    with platform.writing() as session:
        held = {"run": claim.model_run_id, "token": claim.token}
        session.connection().execute(UPDATE_HELD, held | {"waited_seconds": seconds}).first()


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
        return session.connection().execute(UPDATE_HELD, held | until).first() is not None


def hand_back(platform: Platform, claim: Claim) -> None:
    """Return the model to the queue. This uses none of its attempts."""
    with platform.writing() as session:
        lock(session, Evaluation, claim.evaluation_id)
        held = {"run": claim.model_run_id, "token": claim.token}
        if session.connection().execute(UPDATE_HELD, held | REQUEUED).first():
            notify_after_commit(session)
