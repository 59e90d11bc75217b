"""What only organizers see of a submission: each model's value and log."""

from dataclasses import astuple, dataclass, fields
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from competition.access.audit import record_download
from competition.access.roles import organized_competition
from competition.access.visibility import open_submission
from competition.base.csv_export import to_csv
from competition.base.download import Download
from competition.base.errors import NotFound
from competition.infrastructure.platform import Platform
from competition.tables import (
    Evaluation,
    Kind,
    ModelRun,
    RunState,
    Submission,
    Task,
    TaskRun,
    TaskVersion,
    User,
)
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class Run:
    """One model's run in one of a submission's evaluations."""

    id: int
    evaluation_id: int
    kind: Kind
    is_official: bool
    task: str
    model: str
    state: RunState
    verdict: Verdict | None
    value: float | None
    seconds: float | None
    peak_memory_bytes: int | None
    worker: str | None
    framework: Framework


@dataclass(frozen=True)
class LoggedRun(Run):
    log: str | None
    error: str | None


def list_runs(session: Session, viewer: User, submission_id: int) -> list[Run]:
    """All of a submission's model runs, those of its newest evaluation first."""
    return [Run(*row) for row in session.execute(_runs(session, viewer, submission_id))]


def find_run(session: Session, viewer: User, submission_id: int, run_id: int) -> LoggedRun:
    query = _runs(session, viewer, submission_id).add_columns(ModelRun.log, ModelRun.error)
    row = session.execute(query.where(ModelRun.id == run_id)).first()
    if row is None:
        raise NotFound(f"Submission {submission_id} has no run {run_id}.")
    return LoggedRun(*row)


def runs_csv(session: Session, platform: Platform, viewer: User, submission_id: int) -> Download:
    rows = map(astuple, list_runs(session, viewer, submission_id))
    content = to_csv([field.name for field in fields(Run)], rows)
    competition = session.get_one(Submission, submission_id).phase.competition
    action = f"Exported the values of submission {submission_id}."
    record_download(platform, viewer, competition, action)
    return Download(f"submission-{submission_id}-values.csv", [content])


def _runs(session: Session, viewer: User, submission_id: int) -> Select[*tuple[Any, ...]]:
    submission, _ = open_submission(session, viewer, submission_id)
    organized_competition(session, viewer, submission.phase.competition.slug)
    return (
        select(
            ModelRun.id,
            Evaluation.id,
            Evaluation.kind,
            Evaluation.is_official,
            Task.name,
            ModelRun.model,
            ModelRun.state,
            ModelRun.verdict,
            ModelRun.value,
            ModelRun.seconds,
            ModelRun.peak_memory_bytes,
            ModelRun.worker,
            Submission.framework,
        )
        .select_from(ModelRun)
        .join(TaskRun)
        .join(Evaluation)
        .join(TaskVersion)
        .join(Task)
        .join(Submission, Evaluation.submission)
        .where(Evaluation.submission_id == submission_id)
        .order_by(Evaluation.id.desc(), Task.name, func.length(ModelRun.model), ModelRun.model)
    )
