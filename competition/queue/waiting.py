"""Finds work that waits for a worker, and tells its team why."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from competition.base.pin import describe
from competition.queue.heartbeats import Fleet, has_torch_worker, live_fleet
from competition.queue.unsandboxed import needs_sandbox
from competition.tables import (
    UNFINISHED,
    ChangeState,
    Evaluation,
    EvaluationState,
    Kind,
    Phase,
    Submission,
    TaskChange,
)
from tasks_data.runtime.frameworks import Framework

NO_WORKER = "No worker is running at the moment."


def has_worker(fleet: Fleet, phase: Phase, framework: Framework) -> bool:
    """Whether a live, healthy worker has the framework and matches the phase's pin."""
    return fleet.slots_for([phase.runtime.pin.profile(framework)]) > 0


def competitions_without_worker(session: Session) -> set[int]:
    """The competitions that have unfinished work which no running worker can take."""
    fleet = live_fleet(session)
    unfinished = select(Submission.phase_id, Submission.framework).join(Evaluation).distinct()
    kinds = session.execute(unfinished.where(Evaluation.state.in_(UNFINISHED))).all()
    phases = ((session.get_one(Phase, key), framework) for key, framework in kinds)
    found = {phase.competition_id for phase, each in phases if not has_worker(fleet, phase, each)}
    if not fleet.slots:
        checks = select(TaskChange.competition_id).filter_by(state=ChangeState.WAITING)
        found.update(session.scalars(checks))
    return found


def waiting_reason(session: Session, fleet: Fleet, submission: Submission) -> str | None:
    """Why no worker takes an unfinished submission, or None if it is simply in the queue."""
    if not fleet.slots:
        return NO_WORKER
    if not has_worker(fleet, submission.phase, submission.framework):
        missing = _missing_requirement(fleet, submission)
        return f"No running worker has {missing}. The submission waits for one that does."
    has_code = any(run.task_version.has_code for run in submission.evaluations[-1].task_runs)
    if has_code and not has_torch_worker(session, with_sandbox=True):
        return "A task needs a worker that has both PyTorch and a sandbox. It waits for one."
    is_queued = submission.evaluations[-1].state is EvaluationState.QUEUED
    if is_queued and fleet.has_unsandboxed_worker and needs_sandbox(session, submission.id):
        return (
            "It waits for a worker that has a sandbox, or for its uploader to open the site's "
            "secret sign-up link."
        )
    official = submission.official
    is_held = official.kind is Kind.SCORED and official.state is EvaluationState.WAITING
    serves_all = all(has_worker(fleet, submission.phase, each) for each in Framework)
    if not is_held or submission.team_id is None or serves_all:
        return None
    without_worker = _without_worker(fleet, submission.phase, submission.team_id)
    earlier = session.scalar(without_worker.where(Submission.id < submission.id))
    return _blocking_reason(fleet, earlier) if earlier else None


def team_waiting_reason(session: Session, fleet: Fleet, phase: Phase, team_id: int) -> str | None:
    """Why the team's submissions are blocked, if no running worker can take one of them."""
    first = session.scalar(_without_worker(fleet, phase, team_id)) if fleet.slots else None
    return _blocking_reason(fleet, first) if first else None


def _without_worker(fleet: Fleet, phase: Phase, team_id: int) -> Select[Submission]:
    unserved = [each for each in Framework if not has_worker(fleet, phase, each)]
    return (
        select(Submission)
        .filter_by(phase_id=phase.id, team_id=team_id)
        .join(Evaluation)
        .where(Submission.framework.in_(unserved))
        .where(Evaluation.is_official, Evaluation.state.in_(UNFINISHED))
        .order_by(Submission.id)
        .limit(1)
    )


def _missing_requirement(fleet: Fleet, submission: Submission) -> str:
    framework = submission.framework
    if framework not in fleet.frameworks:
        return framework.label
    return f"this phase's runtime: {describe(submission.phase.runtime.pin.profile(framework))}"


def _blocking_reason(fleet: Fleet, submission: Submission) -> str:
    missing = _missing_requirement(fleet, submission)
    return (
        f"No running worker has {missing}, which submission {submission.id} "
        "needs. Your team's later submissions to this phase wait until it ends or is cancelled."
    )
