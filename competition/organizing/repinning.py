"""Changes a phase's pin, and runs again what was computed on another runtime."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_phase
from competition.base.errors import RescoreRequired
from competition.base.pin import Pin
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.queue.advancing import rescore
from competition.queue.bulk import lock_unfinished, open_reruns, restart, set_columns
from competition.queue.frameworks import labels
from competition.queue.heartbeats import live_fleet
from competition.queue.outline import Outline, failed_runs, latest_evaluations, outlines
from competition.queue.pinning import clear_unused_pin, lock_runtime
from competition.queue.values import RUNTIME_TEXT, count_values, profile_of
from competition.statistics.publication import public_reason, revise_after_runs
from competition.statistics.ranking import IS_OFFICIAL_SCORE
from competition.tables import (
    UNFINISHED,
    Evaluation,
    EvaluationState,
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
from competition.tables.base import among
from ingestion_program.contract.profile import Device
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
    """The ids of the evaluations that a new pin affects.

    `marks` has the new `runtime_differs` of the official results for which that changes. `restarts`
    maps each evaluation to replace to the one whose values are reused.
    """

    preview: RuntimePreview
    marks: dict[int, bool]
    reruns: list[int]
    restarts: dict[int, int]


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
        select(Evaluation.id).join(Submission).where(IS_OFFICIAL_SCORE, Submission.phase == phase)
    )
    return session.scalar(scored.limit(1)) is not None


def _lock_runs_and_runtime(session: Session, phase: Phase) -> PhaseRuntime:
    """Take the locks that keep slots from claiming the phase's models or storing its values."""
    lock_unfinished(session, phase)
    return lock_runtime(session, phase.id)


def _plan(session: Session, phase: Phase, pin: Pin) -> _Plan:
    before, covers = phase.runtime.pin, cache(pin.covers)
    scores, unfinished = latest_evaluations(session, phase)
    failures = _failures(session, phase, pin)
    retries = [
        e for e, differs in failures.items() if differs and e.submission_id not in unfinished
    ]
    is_current = IS_OFFICIAL_SCORE | Evaluation.state.in_(UNFINISHED)
    is_retried = among(Evaluation.id, (each.id for each in retries))
    values = count_values(session, Submission.phase_id == phase.id, is_current | is_retried)
    leases = select(TaskRun.evaluation_id).join(ModelRun).where(ModelRun.state == RunState.LEASED)
    leased = set(session.scalars(leases))
    lost = Counter(
        {key: sum(n for p, n in counts.items() if not covers(p)) for key, counts in values.items()}
    )

    def kept(evaluation: Outline) -> int:
        return sum(values[evaluation.id].values()) - lost[evaluation.id]

    restarts = {}
    for submission_id, evaluation in unfinished.items():
        may_mix = evaluation.id in leased and not covers(before.profile(evaluation.framework))
        # When a change of pin is undone, the official score still has the values to reuse.
        score = scores.get(submission_id) if evaluation.source_id else None
        if score and score.runtime_differs and kept(score) > kept(evaluation):
            if evaluation.state is not EvaluationState.WAITING or evaluation.source_id != score.id:
                restarts[evaluation] = score.id
        elif evaluation.kind is Kind.SCORED and (lost[evaluation.id] or may_mix):
            restarts[evaluation] = evaluation.id
    reruns = [each for key, each in scores.items() if key not in unfinished and lost[each.id]]
    again = [each.id for each in (*reruns, *retries)]
    waiting = _lost_while_waiting(session, set(unfinished.values()) - restarts.keys(), before, pin)
    losses = [*(lost[key] for key in (*again, *restarts.values())), *waiting.values()]
    fleet = live_fleet(session)
    preview = RuntimePreview(
        before=before,
        after=pin,
        models_to_run=sum(losses),
        rerun=sorted({each.submission_id for each in reruns} | (waiting.keys() & scores)),
        restarted=sorted({each.submission_id for each in restarts} | (waiting.keys() - scores)),
        failed=[each.submission_id for each in retries],
        unserved=[f for f in phase.accepted_frameworks if not fleet.slots_for([pin.profile(f)])],
    )
    results = [*((each, lost[each.id] > 0) for each in scores.values()), *failures.items()]
    marks = {each.id: differs for each, differs in results if differs != each.runtime_differs}
    return _Plan(preview, marks, again, {each.id: source for each, source in restarts.items()})


def _lost_while_waiting(
    session: Session, unfinished: Iterable[Outline], before: Pin, after: Pin
) -> dict[int, int]:
    """By submission, the values that a waiting evaluation can no longer reuse, if there are any.

    It needs no restart, because it takes the pin as it is when it is scheduled.
    """
    sources = {
        each.submission_id: each.source_id
        for each in unfinished
        if each.source_id and each.state is EvaluationState.WAITING
    }
    values = count_values(session, among(Evaluation.id, sources.values()))
    is_lost = cache(lambda profile: before.covers(profile) and not after.covers(profile))
    return {
        key: count
        for key, source in sources.items()
        if (count := sum(n for profile, n in values[source].items() if is_lost(profile)))
    }


def _failures(session: Session, phase: Phase, pin: Pin) -> dict[Outline, bool]:
    """The phase's failures on hidden models, each with whether the pin rejects its runtime."""
    failed = session.execute(failed_runs(phase).add_columns(RUNTIME_TEXT.label("record")))
    records = {row.id: row.record for row in failed}
    return {
        each: not pin.covers(profile_of(each.framework, records[each.id]))
        for each in outlines(session, among(Evaluation.id, records))
    }


def _apply_plan(
    transaction: AuditedTransaction, phase: Phase, plan: _Plan, reason: str = ""
) -> None:
    session, preview = transaction.session, plan.preview
    phase.runtime.pin = phase.runtime.settled = preview.after
    marks = plan.marks | dict.fromkeys(plan.restarts, True)
    for differs in set(marks.values()):
        marked = among(Evaluation.id, (key for key in marks if marks[key] == differs))
        set_columns(session, marked, runtime_differs=differs)
    restart(session, phase, plan.restarts)
    open_reruns(session, phase, plan.reruns)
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
