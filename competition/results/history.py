"""A team's submissions to a phase over time, for the team and the organizers."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.access.visibility import visibility_of
from competition.base.errors import NotFound
from competition.results.reports import Summary, shown_runs, summarize
from competition.statistics.ranking import current_versions, stored_statistics
from competition.tables import Evaluation, Phase, Submission, TaskRun, Team, User


@dataclass(frozen=True, kw_only=True)
class Attempt(Summary):
    """A submission in a team's history.

    `is_record` says that it beat the team's earlier ones, as far as the viewer can see. An outdated
    score is compared with none.
    """

    tasks: dict[str, float | None]
    is_record: bool


@dataclass(frozen=True)
class History:
    """A team's submissions to a phase, the oldest first."""

    team: str
    tasks: list[str]
    chance_95: float | None
    submissions: list[Attempt]

    @property
    def records(self) -> list[tuple[datetime, str, float]]:
        return [(a.submitted_at, f"#{a.id}", a.score or 0) for a in self.submissions if a.is_record]


def team_history(
    session: Session, viewer: User, phase: Phase, team_id: int, *, as_participant: bool = False
) -> History:
    visibility = visibility_of(session, viewer, phase, as_participant=as_participant)
    team = session.get(Team, team_id)
    if (
        team is None
        or team.competition_id != phase.competition_id
        or not visibility.can_open(team_id)
    ):
        raise NotFound(f"Your team is not team {team_id}.")
    with_runs = selectinload(Submission.evaluations).selectinload(Evaluation.task_runs)
    submissions = session.scalars(
        select(Submission)
        .filter_by(phase_id=phase.id, team_id=team_id)
        .options(with_runs.selectinload(TaskRun.task_version))
        .order_by(Submission.submitted_at, Submission.id)
    )
    attempts, best = [], -1.0
    for submission in submissions:
        summary = summarize(submission, visibility)
        runs = shown_runs(submission.official, visibility.of(submission))
        is_record = False
        counts = not (submission.disqualified or summary.is_outdated)
        if counts and summary.score is not None and summary.score > best:
            is_record, best = True, summary.score
        tasks = {name: visibility.score(run.score) for name, run in runs.items()}
        attempts.append(Attempt(**vars(summary), tasks=tasks, is_record=is_record))
    chance = stored_statistics(session, phase, visibility.steps_only).chance_for(
        current_versions(phase)
    )
    names = sorted(task.shown_name for task in phase.scored_tasks if visibility.sees_task_names)
    return History(team.name, names, visibility.score(chance), attempts)
