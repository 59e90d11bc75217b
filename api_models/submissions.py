"""A submission's state and result."""

from datetime import datetime
from typing import Literal

from api_models.base import ResponseModel
from api_models.methods import Method
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework


class RunReport(ResponseModel):
    """One run of a submission on one model."""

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


class SubmissionSummary(ResponseModel):
    """A submission as a list gives it."""

    id: int
    """Its number on this site."""
    name: str
    """By default the uploaded file's name."""
    team: str | None
    """Null for a baseline."""
    submitted_at: datetime
    """When the upload arrived."""
    framework: Framework
    """The framework that it runs on."""
    state: Literal["waiting_for_tasks", "queued", "trial", "running", "finished"]
    """After its trial a submission is queued again."""
    verdict: Verdict | None
    """Null until it has finished."""
    score: float | None
    """With the verdict `ok`, the mean over the tasks, to two decimals."""
    standard_error: float | None
    """The standard error of `score`."""
    step: Literal["accepted", "withheld", "pending"] | None
    """The Ladder's decision on an `ok` submission. Its team sees scores only if it is accepted."""
    uses_quota: bool
    """False after a failed trial, a `platform_fault`, or cancelling before any hidden model."""
    is_picked: bool
    """Whether its team has picked it for the next phase."""
    carried_from: int | None
    """The submission in the phase before from which it was carried."""
    disqualified: str | None
    """The organizers' reason, or null."""
    is_over_cap: bool
    """It was cancelled because its team had used its slot hours."""
    is_unsupported: bool
    """It was cancelled at no cost, because the phase got a task that its framework cannot run."""
    is_withdrawn: bool
    """It was carried here, and then cancelled at no cost because a later carry left it out."""
    is_outdated: bool
    """Its score is from tasks that have since changed, or await a correction."""
    runtime_differs: bool
    """Its score has values from another runtime than the phase has now."""


class Submission(SubmissionSummary):
    competition: str
    """The competition's slug."""
    phase: str
    """The phase's slug."""
    authors: list[str]
    """The team's members at the time of the upload."""
    method: Method
    """Its method. A detail that it lacks is that of the submission that it was carried from, or of
    its team."""
    queue_place: int | None
    """While `queued`, its place from 1 among the unstarted submissions that the same workers can
    run. Null behind its team's earlier one, or while no running worker can take it."""
    worker_is_alive: bool
    """Whether a running worker has its framework and its phase's runtime."""
    waiting_reason: str | None
    """Why no running worker can take it, or its team's earlier submission."""
    progress: float | None
    """While `running`, the share of the hidden models that are done, in quarters."""
    sealed: bool
    """The phase hides its results from you: `progress`, `score` and `seconds` are null, and `tasks`
    is empty."""
    is_rerunning: bool
    """A new run is under way. The result shown holds until that has finished."""
    advice: str | None
    """What to do about the verdict."""
    seconds: float | None
    """Once finished, the time on all hidden models, rounded to whole minutes."""
    tasks: dict[str, float]
    """Each task's score by name, to two decimals."""
    task_standard_errors: dict[str, float | None]
    """The standard error of each task's score."""
    worst_task: str | None
    """The task with the lowest score."""
    chance_95: float | None
    """The chance level: the score that shuffled values exceed one time in twenty."""
    task_chance_95: dict[str, float | None]
    """That level for each task."""
    within_chance: bool | None
    """Whether `score` is no better than chance."""
    trial: RunReport | None
    """The run on a public model, once it has ended."""
    failure: RunReport | None
    """For organizers, the run on the hidden model on which it failed."""
