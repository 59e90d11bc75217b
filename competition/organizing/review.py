"""What only organizers see: every run's value and log, and the finalists' code."""

from dataclasses import astuple, dataclass, fields
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from competition.access import organized_competition, organized_phase
from competition.audit import acting
from competition.errors import NotFound
from competition.leaderboard import Entry, leaderboard
from competition.plan import Count, Terms
from competition.platform import Platform
from competition.spreadsheets import to_csv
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
from competition.visibility import open_submission
from competition.zipping import Download, Member, zipped
from ingestion_program.verdicts import Verdict

NEAR_PERFECT = 90
"""A score on a task that suggests knowledge of the answers."""


class Shortlist(Terms):
    top: Count = 10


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


@dataclass(frozen=True)
class LoggedRun(Run):
    log: str | None
    error: str | None


@dataclass(frozen=True)
class Finalist(Entry):
    is_near_perfect: bool


def list_runs(session: Session, viewer: User, submission_id: int) -> list[Run]:
    """Those of the newest evaluation first."""
    return [Run(*row) for row in session.execute(_runs(session, viewer, submission_id))]


def find_run(session: Session, viewer: User, submission_id: int, run_id: int) -> LoggedRun:
    query = _runs(session, viewer, submission_id).add_columns(ModelRun.log, ModelRun.error)
    row = session.execute(query.where(ModelRun.id == run_id)).first()
    if row is None:
        raise NotFound(f"Submission {submission_id} has no run {run_id}.")
    return LoggedRun(*row)


def runs_csv(session: Session, viewer: User, submission_id: int) -> Download:
    rows = map(astuple, list_runs(session, viewer, submission_id))
    content = to_csv([field.name for field in fields(Run)], rows)
    return Download(f"submission-{submission_id}-values.csv", [content])


def finalists(session: Session, viewer: User, slug: str, phase_slug: str) -> list[Finalist]:
    """Each team's best entry, best first."""
    board = leaderboard(session, viewer, organized_phase(session, viewer, slug, phase_slug))
    return [
        Finalist(
            **vars(entry),
            is_near_perfect=any((score or 0) >= NEAR_PERFECT for score in entry.tasks.values()),
        )
        for entry in board.entries
    ]


def download_finalists(
    platform: Platform, actor: User, slug: str, phase_slug: str, top: int
) -> Download:
    """The code of the first `top` teams, with an index."""
    members: list[Member] = []
    rows = []
    with acting(platform, actor, slug) as act:
        for entry in finalists(act.session, actor, slug, phase_slug)[:top]:
            flag = "-near-perfect" if entry.is_near_perfect else ""
            name = f"rank-{entry.rank}-submission-{entry.submission_id}{flag}.zip"
            digest = act.session.get_one(Submission, entry.submission_id).digest
            members.append((name, platform.store.stream(digest)))
            rows.append((entry.rank, entry.team, entry.score, entry.is_near_perfect, name))
        act.record(f"Downloaded the code of the first {len(rows)} in the phase {phase_slug}.")
    index = to_csv(("rank", "team", "score", "near_perfect", "file"), rows)
    return zipped(f"{slug}-{phase_slug}-finalists.zip", [("index.csv", [index]), *members])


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
        )
        .select_from(ModelRun)
        .join(TaskRun)
        .join(Evaluation)
        .join(TaskVersion)
        .join(Task)
        .where(Evaluation.submission_id == submission_id)
        .order_by(Evaluation.id.desc(), Task.name, func.length(ModelRun.model), ModelRun.model)
    )
