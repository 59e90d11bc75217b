"""Changes a phase's pin, and runs again what was computed on another runtime."""

from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, selectinload

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_phase
from competition.base.errors import RescoreRequired
from competition.base.pin import Pin
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.frameworks import labels
from competition.queue.heartbeats import live_fleet
from competition.queue.pinning import clear_unused_pin, count_values, lock_runtime
from competition.queue.stages import lock_unfinished, open_evaluation, restart
from competition.statistics.outdated import HAS_DUPLICATE_WITH_RESULT
from competition.statistics.publication import public_reason, revise_after_runs
from competition.tables import (
    UNFINISHED,
    Evaluation,
    Event,
    Kind,
    ModelRun,
    Phase,
    PhaseRuntime,
    RunState,
    Submission,
    TaskRun,
    User,
)
from competition.tasks.versions import rescore
from ingestion_program.contract.profile import Device, RuntimeProfile
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class RuntimePreview:
    """What a new pin does. The lists are of submissions, and `models_to_run` counts lost values.

    The `rerun` keep their scores until their new runs end. The `restarted` are unfinished. The
    `failed` did so on another runtime, and run again. `unserved` are the phase's frameworks for
    which no running worker matches the new pin.
    """

    before: Pin
    after: Pin
    models_to_run: int
    rerun: list[int]
    restarted: list[int]
    failed: list[int]
    unserved: list[Framework]


@dataclass(frozen=True)
class _Plan:
    """The evaluations that a new pin affects.

    `scores` maps each official score to whether the pin rejects it, and `failures` does the same
    for failures on a hidden model. `restarts` maps each evaluation to replace to the one whose
    values are reused.
    """

    preview: RuntimePreview
    scores: dict[Evaluation, bool]
    failures: dict[Evaluation, bool]
    reruns: list[Evaluation]
    restarts: dict[Evaluation, Evaluation]


def preview_runtime(
    session: Session, viewer: User, slug: str, phase_slug: str, pin: Pin
) -> RuntimePreview:
    return _plan(session, organized_phase(session, viewer, slug, phase_slug), pin).preview


def change_runtime(
    platform: Platform, actor: User, slug: str, phase_slug: str, pin: Pin, reason: str = ""
) -> RuntimePreview:
    """Pin a phase to a runtime, as previewed. With the present pin, it reruns results that differ.

    `reason` is public, in the revision of a published ranking.
    """
    with audited_transaction(platform, actor, slug) as transaction:
        phase = phase_of(transaction.competition, phase_slug)
        _lock_runs_and_runtime(transaction.session, phase)
        plan = _plan(transaction.session, phase, pin)
        if phase.device:
            transaction.update(phase, f"the phase {phase.title}", device=pin.device)
        _apply_plan(transaction, phase, plan, reason)
        phase.runtime.is_chosen = True
    rescore(platform)
    return plan.preview


def apply_device(transaction: AuditedTransaction, phase: Phase, *, may_rescore: bool) -> None:
    """Update the pin to the phase's new `device`. Call `rescore` after the commit.

    Another device clears the rest of the pin, since every value is computed again.
    """
    runtime, device = _lock_runs_and_runtime(transaction.session, phase), phase.device
    if device is None:
        if not _has_scores(transaction.session, phase):
            runtime.settled = replace(runtime.settled, device=None, gpu=None)
            clear_unused_pin(transaction.session, runtime)
    elif runtime.pin.device in (None, device):
        runtime.pin = replace(runtime.pin, device=device)
        runtime.settled = replace(runtime.settled, device=device)
    else:
        plan = _plan(transaction.session, phase, Pin(device=device))
        if (plan.preview.models_to_run or plan.preview.failed) and not may_rescore:
            raise RescoreRequired("\n".join(_describe_preview(phase, device, plan.preview)))
        _apply_plan(transaction, phase, plan)
        runtime.is_chosen = False


def undoes_chosen_pin(session: Session, phase: Phase, device: Device | None) -> bool:
    """Whether giving the phase this `device` would discard a pin that organizers chose."""
    runtime = phase.runtime
    if not runtime.is_chosen or device == phase.device or runtime.pin.device in (None, device):
        return False
    return device is not None or not _has_scores(session, phase)


def _has_scores(session: Session, phase: Phase) -> bool:
    scored = (
        select(Evaluation.id)
        .join(Submission)
        .where(_is_official_score(), Submission.phase == phase)
    )
    return session.scalar(scored.limit(1)) is not None


def _lock_runs_and_runtime(session: Session, phase: Phase) -> PhaseRuntime:
    """Take the locks that keep slots from claiming the phase's models or storing its values."""
    lock_unfinished(session, phase)
    return lock_runtime(session, phase.id)


def _plan(session: Session, phase: Phase, pin: Pin) -> _Plan:
    of_phase, before = Submission.phase_id == phase.id, phase.runtime.pin
    is_current = _is_official_score() | Evaluation.state.in_(UNFINISHED)
    evaluations = session.scalars(
        select(Evaluation)
        .join(Submission)
        .where(of_phase, is_current)
        .options(selectinload(Evaluation.submission))
        .order_by(Submission.id)
    ).all()
    values = count_values(session, of_phase, is_current | Evaluation.is_official)
    leases = select(TaskRun.evaluation_id).join(ModelRun).where(ModelRun.state == RunState.LEASED)
    leased = set(session.scalars(leases))

    def lost(evaluation: Evaluation) -> int:
        return sum(n for profile, n in values[evaluation.id].items() if not pin.covers(profile))

    def kept(evaluation: Evaluation) -> int:
        return values[evaluation.id].total() - lost(evaluation)

    scores = {each.submission_id: each for each in evaluations if each.verdict}
    unfinished = {each.submission_id: each for each in evaluations if not each.verdict}
    restarts = {}
    for submission_id, evaluation in unfinished.items():
        may_mix = evaluation.id in leased and not pin.covers(
            before.profile(evaluation.submission.framework)
        )
        # When a change of pin is undone, the official score still has the values to reuse.
        score = scores.get(submission_id) if evaluation.source_id else None
        is_undone = score and score.runtime_differs and kept(score) > kept(evaluation)
        if score and is_undone:
            restarts[evaluation] = score
        elif evaluation.kind is Kind.SCORED and (lost(evaluation) or may_mix):
            restarts[evaluation] = evaluation
    reruns = [each for key, each in scores.items() if key not in unfinished and lost(each)]
    failures = _failures(session, phase, pin)
    retries = [
        e for e, differs in failures.items() if differs and e.submission_id not in unfinished
    ]
    fleet = live_fleet(session)
    preview = RuntimePreview(
        before=before,
        after=pin,
        models_to_run=sum(map(lost, [*reruns, *retries, *restarts.values()])),
        rerun=[each.submission_id for each in reruns],
        restarted=[each.submission_id for each in restarts],
        failed=[each.submission_id for each in retries],
        unserved=[f for f in phase.accepted_frameworks if not fleet.slots_for([pin.profile(f)])],
    )
    rejected = {each: bool(lost(each)) for each in scores.values()}
    return _Plan(preview, rejected, failures, reruns + retries, restarts)


def _failures(session: Session, phase: Phase, pin: Pin) -> dict[Evaluation, bool]:
    """The phase's failures on hidden models, each with whether the pin rejects its runtime."""
    failures = session.execute(
        select(Evaluation, Submission.framework, ModelRun.runtime)
        .select_from(Submission)
        .join(Evaluation)
        .join(TaskRun)
        .join(ModelRun)
        .where(Submission.phase_id == phase.id, Evaluation.is_official, ~HAS_DUPLICATE_WITH_RESULT)
        .where(Evaluation.kind == Kind.SCORED, Evaluation.verdict != Verdict.OK)
        .where(ModelRun.verdict == Evaluation.verdict)
        .order_by(Submission.id)
    )
    return {
        evaluation: not pin.covers(RuntimeProfile.from_record(framework, record or {}))
        for evaluation, framework, record in failures
    }


def _apply_plan(
    transaction: AuditedTransaction, phase: Phase, plan: _Plan, reason: str = ""
) -> None:
    session, preview = transaction.session, plan.preview
    phase.runtime.pin = phase.runtime.settled = preview.after
    for evaluation, differs in (plan.scores | plan.failures).items():
        evaluation.runtime_differs = differs
    for evaluation, source in plan.restarts.items():
        evaluation.runtime_differs = True
        restart(session, evaluation, source)
    for evaluation in plan.reruns:
        open_evaluation(
            session, evaluation.submission, Kind.SCORED, is_official=False, source=evaluation
        )
    if preview.before != preview.after:
        transaction.record(
            f"Changed the runtime of {phase.title} from ({preview.before}) to ({preview.after})."
        )
    if again := sorted(preview.rerun + preview.restarted + preview.failed):
        transaction.record(
            f"Ran again on the runtime of {phase.title}: submissions {listing(again, 50)}."
        )
        what = f"Scores were computed again on one runtime ({preview.after})"
        revise_after_runs(phase, public_reason(what, reason))
        transaction.tell(Event.PHASE_RESCORED, phase.id)
    notify_after_commit(session)


def _is_official_score() -> ColumnElement[bool]:
    return Evaluation.is_official & (Evaluation.verdict == Verdict.OK)


def _describe_preview(phase: Phase, device: Device, preview: RuntimePreview) -> list[str]:
    lines = [
        f"{phase.slug} has results from another device ({preview.before}).",
        f"{preview.models_to_run} runs on a model are needed on the {device.upper()}.",
    ]
    for what, submissions in {
        "would run again, and keep their scores until then": preview.rerun,
        "are unfinished, and would start again": preview.restarted,
        "failed on another runtime, and would run again": preview.failed,
    }.items():
        if submissions:
            lines.append(f"These submissions {what}: {listing(submissions, most=50)}.")
    if preview.unserved:
        lines.append(f"No running worker has {labels(preview.unserved, 'or')} on that device.")
    return lines
