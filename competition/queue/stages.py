"""How an evaluation begins and ends, and what its end means for its submission."""

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now, lock
from competition.infrastructure.notices import add_notice
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Event,
    Kind,
    ModelRun,
    Priority,
    RunState,
    Submission,
    TaskRun,
)
from ingestion_program.contract.verdicts import Verdict

OPEN_RUN_STATES = (RunState.PENDING, RunState.LEASED)


def open_evaluation(
    session: Session,
    submission: Submission,
    kind: Kind,
    *,
    is_official: bool = True,
    source: Evaluation | None = None,
) -> Evaluation:
    """Create a waiting evaluation, with the limits that its phase has now.

    One that is not official is a re-run, which becomes official when it completes.
    """
    if submission.team_id is None or not is_official:
        priority = Priority.BACKGROUND
    else:
        priority = Priority.TRIAL if kind is Kind.TRIAL else Priority.ENTRY
    evaluation = Evaluation(
        submission_id=submission.id,
        source_id=source.id if source else None,
        kind=kind,
        is_official=is_official,
        priority=priority,
        time_limit_seconds=submission.phase.time_limit_seconds,
        memory_limit_mb=submission.phase.memory_limit_mb,
        state=EvaluationState.WAITING,
    )
    session.add(evaluation)
    session.flush()
    return evaluation


def unfinished_evaluation(session: Session, submission: Submission) -> Evaluation | None:
    """Lock and return the submission's unfinished evaluation. It has at most one.

    The submission is read again, because a slot may have changed its charge.
    """
    unfinished = select(Evaluation.id).where(
        Evaluation.submission_id == submission.id, Evaluation.state != EvaluationState.FINISHED
    )
    # While we wait for its lock, a trial may end and give way to a scored run.
    while evaluation_id := session.scalar(unfinished):
        evaluation = lock(session, Evaluation, evaluation_id)
        if evaluation.state is not EvaluationState.FINISHED:
            session.refresh(submission)
            return evaluation
    return None


def finish(session: Session, evaluation: Evaluation, verdict: Verdict) -> None:
    """End a locked evaluation. Slots still at work on it lose their leases."""
    _close(session, evaluation, verdict)
    submission = evaluation.submission
    if verdict.is_our_fault:
        add_notice(session, Event.PLATFORM_FAULT, submission.phase.competition_id)
    if evaluation.kind is Kind.TRIAL and verdict is Verdict.OK:
        _open_successor(session, evaluation)
    elif evaluation.is_official:
        if verdict.is_our_fault or submission.charge is Charge.RESERVED:
            submission.charge = Charge.FREE
        if verdict is not Verdict.CANCELLED or evaluation.is_over_cap:
            _tell_team(session, submission)
    elif verdict is not Verdict.CANCELLED and not verdict.is_our_fault:
        _make_official(session, evaluation)


def cancel_official(session: Session, submission: Submission) -> None:
    """Cancel the submission's official evaluation, if it is unfinished.

    A re-run continues, because it may be what brings a score up to date with the tasks.
    """
    evaluation = unfinished_evaluation(session, submission)
    if evaluation and evaluation.is_official:
        finish(session, evaluation, Verdict.CANCELLED)


def cancel_unsupported(session: Session, evaluation: Evaluation) -> None:
    """End a locked evaluation whose framework a task rules out, at no cost to its team.

    A re-run that is cancelled so also replaces the earlier result, if that has a score or was due
    to run again.
    """
    _close(session, evaluation, Verdict.CANCELLED)
    submission = evaluation.submission
    if not evaluation.is_official:
        if not (submission.official.verdict is Verdict.OK or submission.official.is_owed_a_run):
            return
        _make_official(session, evaluation)
    evaluation.is_unsupported = True
    _tell_team(session, submission)
    submission.charge, submission.is_picked = Charge.FREE, False


def drop_open_runs(session: Session, task_runs: Select[int]) -> None:
    session.execute(
        update(ModelRun)
        .where(ModelRun.task_run_id.in_(task_runs), ModelRun.state.in_(OPEN_RUN_STATES))
        .values(state=RunState.DROPPED, lease_token=None, lease_expires_at=None),
        execution_options={"synchronize_session": False},
    )


def _tell_team(session: Session, submission: Submission) -> None:
    if submission.team_id:
        competition_id = submission.phase.competition_id
        add_notice(session, Event.SUBMISSION_FINISHED, competition_id, submission.id)


def _close(session: Session, evaluation: Evaluation, verdict: Verdict) -> None:
    """Mark an evaluation as finished, drop its open runs, and add up its time."""
    task_runs = select(TaskRun.id).filter_by(evaluation_id=evaluation.id)
    its_runs, now = ModelRun.task_run_id.in_(task_runs), database_now(session)
    cut_off = session.scalars(select(ModelRun).where(its_runs, ModelRun.state == RunState.LEASED))
    evaluation.slot_seconds += sum(run.charged_seconds(now) for run in cut_off)
    drop_open_runs(session, task_runs)
    evaluation.state, evaluation.verdict = EvaluationState.FINISHED, verdict
    evaluation.finished_at = now
    evaluation.seconds = session.scalar(select(func.sum(ModelRun.seconds)).where(its_runs))


def _make_official(session: Session, evaluation: Evaluation) -> None:
    submission = evaluation.submission
    earlier = submission.official
    earlier.is_official, earlier.outdated_at = False, None
    session.flush()
    evaluation.is_official = True
    if submission.is_step:  # Its new score may be no step of the Ladder.
        submission.is_step = submission.step_basis = None


def _open_successor(session: Session, trial: Evaluation) -> None:
    """Open the scored evaluation that follows a trial, and is official if the trial was."""
    is_official, trial.is_official = trial.is_official, False
    session.flush()
    open_evaluation(session, trial.submission, Kind.SCORED, is_official=is_official)
