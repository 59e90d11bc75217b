"""How an evaluation begins and ends, and what its end means for its submission."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from competition.database import database_now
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
)
from ingestion_program.verdicts import Verdict

OPEN_RUN_STATES = (RunState.PENDING, RunState.LEASED)


def open_evaluation(session: Session, submission: Submission, kind: Kind) -> Evaluation:
    """A new official evaluation, waiting, under the limits that its phase has now."""
    if submission.team_id is None:
        priority = Priority.BACKGROUND
    else:
        priority = Priority.TRIAL if kind is Kind.TRIAL else Priority.ENTRY
    evaluation = Evaluation(
        submission_id=submission.id,
        kind=kind,
        is_official=True,
        priority=priority,
        time_limit_seconds=submission.phase.time_limit_seconds,
        memory_limit_mb=submission.phase.memory_limit_mb,
        state=EvaluationState.WAITING,
    )
    session.add(evaluation)
    session.flush()
    return evaluation


def finish(session: Session, evaluation: Evaluation, verdict: Verdict) -> None:
    """End a locked evaluation. Slots still at work on it lose their leases."""
    its_runs = ModelRun.task_run_id.in_(select(TaskRun.id).filter_by(evaluation_id=evaluation.id))
    session.execute(
        update(ModelRun)
        .where(its_runs, ModelRun.state.in_(OPEN_RUN_STATES))
        .values(state=RunState.DROPPED, lease_token=None, lease_expires_at=None)
    )
    evaluation.state, evaluation.verdict = EvaluationState.FINISHED, verdict
    evaluation.finished_at = database_now(session)
    evaluation.seconds = session.scalar(select(func.sum(ModelRun.seconds)).where(its_runs))
    submission = evaluation.submission
    if evaluation.kind is Kind.TRIAL and verdict is Verdict.OK:
        evaluation.is_official = False
        session.flush()
        open_evaluation(session, submission, Kind.SCORED)
    elif verdict.is_our_fault or submission.charge is Charge.RESERVED:
        submission.charge = Charge.FREE
