"""Opens, restarts and cancels any number of a phase's evaluations, in a few statements.

What they open is only waiting. `competition.queue.scheduling` takes it from there in batches, so
those rows are all that has to survive a crash. The session's loaded evaluations are not updated.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, insert, literal, null, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now
from competition.queue.stages import drop_open_runs
from competition.tables import (
    UNFINISHED,
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    Priority,
    RunState,
    Submission,
    TaskRun,
)
from competition.tables.base import among
from ingestion_program.contract.verdicts import Verdict

_SCORED = literal(Kind.SCORED.value)


def lock_unfinished(session: Session, phase: Phase) -> None:
    """Lock the phase's unfinished evaluations, so that none starts, gains a value or ends."""
    unfinished = _unfinished(Submission.phase_id == phase.id)
    locking = unfinished.order_by(Evaluation.id).with_for_update(of=Evaluation, key_share=True)
    # While we wait for its lock, a trial may end and give way to a scored run.
    while not set(session.scalars(locking)).issuperset(session.scalars(unfinished)):
        pass


def open_entries(session: Session, phase: Phase, submission_ids: Collection[int]) -> None:
    """Open the first evaluations of teams' submissions that need no trial."""
    rows = select(Submission.id, null(), _SCORED, literal(True), literal(Priority.ENTRY.value))
    _open(session, phase, rows.where(among(Submission.id, submission_ids)).order_by(Submission.id))


def open_reruns(
    session: Session, phase: Phase, result_ids: Collection[int], *, skip_trials: bool = False
) -> None:
    """Open a re-run of each of these official evaluations, which reuses its valid values."""
    kind = _SCORED if skip_trials else Evaluation.kind
    rows = select(
        Evaluation.submission_id,
        Evaluation.id,
        kind,
        literal(False),
        literal(Priority.BACKGROUND.value),
    )
    _open(session, phase, rows.where(among(Evaluation.id, result_ids)).order_by(Evaluation.id))


def restart(session: Session, phase: Phase, sources: Mapping[int, int]) -> None:
    """Replace locked evaluations by ones on the current tasks and runtime.

    `sources` maps each to the evaluation whose valid values are reused, which may be itself.
    """
    if not sources:
        return
    is_chosen = among(Evaluation.id, sources)
    official = session.scalars(select(Evaluation.id).where(is_chosen, Evaluation.is_official)).all()
    _cancel(session, sources, is_official=False)
    others = {key: source for key, source in sources.items() if key != source}
    rows = select(
        Evaluation.submission_id,
        case(others, value=Evaluation.id, else_=Evaluation.id) if others else Evaluation.id,
        Evaluation.kind,
        among(Evaluation.id, official),
        Evaluation.priority,
    )
    _open(session, phase, rows.where(is_chosen).order_by(Evaluation.submission_id))


def withdraw(session: Session, phase: Phase, submission_ids: Collection[int]) -> None:
    """Take carried entries out of their phase, with any scores, and refund them."""
    if not submission_ids:
        return
    lock_unfinished(session, phase)
    is_chosen = among(Submission.id, submission_ids)
    is_result = among(Evaluation.submission_id, submission_ids) & Evaluation.is_official
    busy = _unfinished(is_chosen).with_only_columns(Submission.id, maintain_column_froms=True)
    idle = select(Evaluation.id).where(
        is_result, Evaluation.submission_id.not_in(busy.correlate(None))
    )
    open_reruns(session, phase, session.scalars(idle).all())
    set_columns(session, is_result, is_official=False, outdated_at=None)
    last = session.scalars(_unfinished(is_chosen)).all()
    _cancel(session, last, is_official=True, is_withdrawn=True)
    session.execute(
        update(Submission)
        .where(is_chosen)
        .values(charge=Charge.FREE, is_picked=False, is_step=None, step_basis=None),
        execution_options={"synchronize_session": False},
    )


def set_columns(session: Session, which: ColumnElement[bool], **columns: object) -> None:
    """Update the evaluations that meet the condition."""
    session.execute(
        update(Evaluation).where(which).values(columns),
        execution_options={"synchronize_session": False},
    )


def _unfinished(which: ColumnElement[bool]) -> Select[int]:
    return select(Evaluation.id).join(Submission).where(which, Evaluation.state.in_(UNFINISHED))


def _open(session: Session, phase: Phase, rows: Select[*tuple[Any, ...]]) -> None:
    """`rows` gives each new evaluation's submission, source, kind, `is_official` and priority."""
    alike = {
        "time_limit_seconds": phase.time_limit_seconds,
        "memory_limit_mb": phase.memory_limit_mb,
        "state": EvaluationState.WAITING.value,
    }
    names = ["submission_id", "source_id", "kind", "is_official", "priority", *alike]
    session.execute(
        insert(Evaluation).from_select(names, rows.add_columns(*map(literal, alike.values())))
    )


def _cancel(session: Session, evaluation_ids: Collection[int], **columns: object) -> None:
    """End locked evaluations and add up their times. Slots at work on them lose their leases."""
    now, of_theirs = database_now(session), among(TaskRun.evaluation_id, evaluation_ids)
    leases = select(TaskRun.evaluation_id, ModelRun).select_from(TaskRun).join(ModelRun)
    for key, run in session.execute(leases.where(of_theirs, ModelRun.state == RunState.LEASED)):
        held = Evaluation.slot_seconds + run.charged_seconds(now)
        set_columns(session, Evaluation.id == key, slot_seconds=held)
    drop_open_runs(session, select(TaskRun.id).where(of_theirs))
    seconds = (
        select(func.sum(ModelRun.seconds))
        .join(TaskRun)
        .where(TaskRun.evaluation_id == Evaluation.id)
        .scalar_subquery()
    )
    ended = {"state": EvaluationState.FINISHED, "verdict": Verdict.CANCELLED, "finished_at": now}
    set_columns(session, among(Evaluation.id, evaluation_ids), seconds=seconds, **ended, **columns)
