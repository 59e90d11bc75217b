"""Submissions as one viewer may see them. Whatever a report holds is safe to show that viewer."""

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from enum import StrEnum

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session, joinedload, selectinload, undefer

from competition.access.lookup import load_tasks
from competition.access.visibility import Visibility, open_submission, visibility_of
from competition.base.paging import Paged, Paging
from competition.queue.heartbeats import live_fleet
from competition.queue.order import place_in_queue
from competition.queue.scheduling import is_waiting_for_tasks
from competition.queue.waiting import has_worker, waiting_reason
from competition.results.authors import authors_of
from competition.results.entries import ByTask, within_chance
from competition.specs.methods import Method
from competition.statistics.ranking import stored_statistics
from competition.statistics.tasks import chance_levels
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    RunState,
    Submission,
    TaskRun,
    User,
)
from competition.teams.methods import methods_of
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

_WITH_RELATIVES = (
    select(Submission)
    .where(Submission.id == bindparam("id"))
    .options(
        undefer(Submission.method),
        joinedload(Submission.team),
        joinedload(Submission.phase).joinedload(Phase.competition),
        joinedload(Submission.phase).joinedload(Phase.runtime),
        selectinload(Submission.evaluations)
        .joinedload(Evaluation.task_runs)
        .joinedload(TaskRun.task_version),
    )
)


class State(StrEnum):
    """A submission's state, as participants see it."""

    WAITING_FOR_TASKS = "waiting_for_tasks"
    QUEUED = "queued"
    TRIAL = "trial"
    RUNNING = "running"
    FINISHED = "finished"


class Step(StrEnum):
    """Whether the Ladder accepted a scored submission as a step."""

    ACCEPTED = "accepted"
    WITHHELD = "withheld"
    PENDING = "pending"


@dataclass(frozen=True)
class Summary:
    """A submission as it is listed.

    `team` is None for a baseline, and `verdict` until the end. `disqualified` is the reason. `step`
    is set for a scored submission in a phase that is on a Ladder. A score that `is_outdated` is
    from tasks that have since changed, or await a correction.
    """

    id: int
    name: str
    team: str | None
    submitted_at: datetime
    state: State
    verdict: Verdict | None
    score: float | None
    uses_quota: bool
    is_own: bool
    is_picked: bool
    carried_from: int | None
    disqualified: str | None
    _: KW_ONLY
    framework: Framework
    standard_error: float | None = None
    step: Step | None = None
    is_over_cap: bool = False
    is_unsupported: bool = False
    is_withdrawn: bool = False
    is_outdated: bool = False
    runtime_differs: bool = False

    @property
    def advice(self) -> str | None:
        if self.is_withdrawn:
            return "The organizers carried entries forward again, and this one was not among them."
        if self.is_over_cap:
            return "Your team had used its slot hours before this could start."
        if self.is_unsupported:
            return (
                f"After this was uploaded, the phase got a task that {self.framework.label} "
                "cannot run, so it cannot be ranked."
            )
        if self.verdict and self.uses_quota:  # A failed trial uses none.
            return self.verdict.advice_on_hidden_models
        return self.verdict.advice if self.verdict else None


@dataclass(frozen=True)
class RunReport:
    """One model's run, with its log and the limits that applied."""

    task: str
    model: str
    verdict: Verdict
    value: float | None
    seconds: float | None
    peak_memory_bytes: int | None
    time_limit_seconds: float
    memory_limit_mb: int
    log: str
    error: str


@dataclass(frozen=True)
class Report(Summary):
    """A submission in full.

    `failure` is the hidden model on which it failed, for organizers. `worker_is_alive` counts only
    workers that have its framework and match its phase's pin. `method` includes what it inherits,
    and `own_method` does not.
    """

    competition: str
    phase: str
    sealed: bool
    is_rerunning: bool
    queue_place: int | None
    worker_is_alive: bool
    progress: float | None
    seconds: float | None
    tasks: dict[str, float]
    trial: RunReport | None
    failure: RunReport | None
    _: KW_ONLY
    method: Method
    own_method: Method
    authors: list[str] = field(default_factory=list)
    waiting_reason: str | None = None
    task_standard_errors: ByTask = field(default_factory=dict)
    chance_95: float | None = None
    task_chance_95: ByTask = field(default_factory=dict)

    @property
    def within_chance(self) -> bool | None:
        return within_chance(self.score, self.chance_95)

    @property
    def worst_task(self) -> str | None:
        """The task with the lowest score, by the scores as the viewer sees them."""
        return min(self.tasks, key=self.tasks.__getitem__, default=None)


def list_submissions(
    session: Session, viewer: User, phase: Phase, paging: Paging, *, as_participant: bool = False
) -> Paged[Summary]:
    """A page of the viewer's team's submissions, or of all for an organizer. The newest first."""
    visibility = visibility_of(session, viewer, phase, as_participant=as_participant)
    query = (
        select(Submission)
        .filter_by(phase=phase)
        .options(selectinload(Submission.evaluations), selectinload(Submission.team))
        .order_by(Submission.id.desc())
    )
    if not visibility.sees_everything:
        query = query.where(
            Submission.team_id == visibility.team_id, Submission.team_id.is_not(None)
        )
    return paging.of_query(session, query).map(lambda found: summarize(found, visibility))


def report_submission(
    session: Session, viewer: User, submission_id: int, *, as_participant: bool = False
) -> Report:
    # Held, so that the session keeps these rows and loads none of them again.
    _loaded = session.scalars(_WITH_RELATIVES, {"id": submission_id}).all()
    submission, visibility = open_submission(
        session, viewer, submission_id, as_participant=as_participant
    )
    official = submission.official
    if official.state is EvaluationState.WAITING:  # Its state then depends on the tasks.
        load_tasks(session, submission.phase)
    scored = official if official.kind is Kind.SCORED else None
    trials = [e for e in submission.evaluations if e.kind is Kind.TRIAL and e.id <= official.id]
    shown = shown_runs(official, visibility.of(submission))
    versions = [task_run.task_version_id for task_run in shown.values()]
    levels, chance = {}, None
    if versions:
        levels = chance_levels(session, versions)
        statistics = stored_statistics(session, submission.phase, visibility.steps_only)
        chance = statistics.chance_for(versions)
    fleet = live_fleet(session)
    # That a failure runs again with a change would tell its team on which task it had failed.
    may_know = visibility.sees_everything or (
        visibility.sees_scores and not _failed_on_old_task(official)
    )
    is_rerunning = may_know and any(
        e.verdict is None for e in submission.evaluations if not e.is_official
    )
    is_unfinished = is_rerunning or official.verdict is None
    return Report(
        **vars(summarize(submission, visibility)),
        competition=submission.phase.competition.slug,
        phase=submission.phase.slug,
        authors=[user.name for user in authors_of(session, [submission.id])[submission.id]],
        method=methods_of(session, [submission.id])[submission.id],
        own_method=Method.merged(submission.method),
        sealed=not visibility.sees_scores,
        is_rerunning=is_rerunning,
        queue_place=(
            place_in_queue(session, fleet, official) if _state(official) is State.QUEUED else None
        ),
        worker_is_alive=has_worker(fleet, submission.phase, submission.framework),
        waiting_reason=waiting_reason(session, fleet, submission) if is_unfinished else None,
        progress=_progress(session, scored, visibility) if scored else None,
        seconds=visibility.seconds(scored.seconds) if scored else None,
        tasks={name: visibility.score(run.score) or 0.0 for name, run in shown.items()},
        task_standard_errors={
            name: visibility.score(run.standard_error) for name, run in shown.items()
        },
        chance_95=visibility.score(chance),
        task_chance_95={
            name: visibility.score(levels.get(run.task_version_id)) for name, run in shown.items()
        },
        trial=_deciding_run(session, trials[-1], visibility) if trials else None,
        failure=(
            _deciding_run(session, scored, visibility)
            if scored and scored.verdict is not Verdict.OK and visibility.sees_everything
            else None
        ),
    )


def shown_runs(evaluation: Evaluation, visibility: Visibility) -> dict[str, TaskRun]:
    """The task runs whose scores the viewer may see, by the task's shown name."""
    return {
        task_run.task_version.task.shown_name: task_run
        for task_run in evaluation.task_runs
        if visibility.sees_task_names and visibility.score(task_run.score) is not None
    }


def summarize(submission: Submission, visibility: Visibility) -> Summary:
    official = submission.official
    is_scored = visibility.sees_scores and official.verdict is Verdict.OK
    return Summary(
        id=submission.id,
        name=submission.name,
        team=submission.team.name if submission.team else None,
        submitted_at=submission.submitted_at,
        state=_state(official),
        verdict=official.verdict,
        score=visibility.of(submission).score(official.score),
        standard_error=visibility.of(submission).score(official.standard_error),
        step=_step(submission),
        framework=submission.framework,
        is_over_cap=official.is_over_cap,
        is_unsupported=official.is_unsupported,
        is_withdrawn=official.is_withdrawn,
        is_outdated=is_scored and official.outdated_at is not None,
        runtime_differs=is_scored and official.runtime_differs,
        uses_quota=submission.charge is not Charge.FREE,
        is_own=visibility.is_own(submission.team_id),
        is_picked=submission.is_picked,
        carried_from=submission.carried_from_id,
        disqualified=submission.disqualified
        or (submission.team.disqualified if submission.team else None),
    )


def _failed_on_old_task(official: Evaluation) -> bool:
    return official.score is None and official.outdated_at is not None


def _step(submission: Submission) -> Step | None:
    if not submission.phase.is_on_ladder or submission.official.verdict is not Verdict.OK:
        return None
    if submission.is_step:
        return Step.ACCEPTED
    is_out = submission.disqualified or (submission.team and submission.team.disqualified)
    return Step.PENDING if submission.is_step is None and not is_out else Step.WITHHELD


def _state(evaluation: Evaluation) -> State:
    match evaluation.state:
        case EvaluationState.FINISHED:
            return State.FINISHED
        case EvaluationState.WAITING if is_waiting_for_tasks(evaluation):
            return State.WAITING_FOR_TASKS
        case EvaluationState.WAITING | EvaluationState.QUEUED:
            return State.QUEUED
        case _:
            return State.TRIAL if evaluation.kind is Kind.TRIAL else State.RUNNING


def _progress(session: Session, evaluation: Evaluation, visibility: Visibility) -> float | None:
    if _state(evaluation) is not State.RUNNING:
        return None
    done, total = session.execute(
        select(func.count().filter(ModelRun.state == RunState.DONE), func.count())
        .select_from(ModelRun)
        .join(TaskRun)
        .filter_by(evaluation_id=evaluation.id)
    ).one()
    return visibility.progress(done, total)


def _deciding_run(
    session: Session, evaluation: Evaluation, visibility: Visibility
) -> RunReport | None:
    """The run that gave a finished evaluation its verdict."""
    if evaluation.verdict is None:
        return None
    found = session.execute(
        select(ModelRun, TaskRun)
        .join(TaskRun)
        .where(TaskRun.evaluation_id == evaluation.id, ModelRun.verdict == evaluation.verdict)
    ).first()
    # The text of a platform fault describes the worker, so participants do not get it.
    if found is None or (evaluation.verdict.is_our_fault and not visibility.sees_everything):
        return None
    run, task_run = found
    return RunReport(
        task=task_run.task_version.task.name,
        model=run.model,
        verdict=evaluation.verdict,
        value=run.value,
        seconds=run.seconds,
        peak_memory_bytes=run.peak_memory_bytes,
        time_limit_seconds=evaluation.time_limit_seconds,
        memory_limit_mb=evaluation.memory_limit_mb,
        log=run.log or "",
        error=run.error or "",
    )
