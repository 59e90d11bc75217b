"""Each team's best submission, ranked at full precision. The earlier upload wins a tie."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from sqlalchemy import Select, case, func, select
from sqlalchemy.orm import Session

from competition.tables import (
    Evaluation,
    EvaluationState,
    Phase,
    Submission,
    Task,
    TaskRun,
    TaskVersion,
    Team,
    User,
)
from competition.visibility import Sight, sight_of

_BEST_FIRST = (Evaluation.score.desc(), Submission.submitted_at, Submission.id)


@dataclass(frozen=True)
class Entry:
    """A baseline has its name for a team, and no rank. `submission_id` is for its team."""

    rank: int | None
    team: str
    score: float | None
    tasks: dict[str, float | None]
    submitted_at: datetime
    is_own: bool
    submission_id: int | None


@dataclass(frozen=True)
class Leaderboard:
    """`entries` are the teams' and `baselines` the organizers'; `rows` has both, best first.

    `rescoring` counts the submissions that show an earlier score until their new run ends.
    """

    sealed: bool
    rescoring: int
    tasks: list[str]
    rows: list[Entry]

    @property
    def entries(self) -> list[Entry]:
        return [row for row in self.rows if row.rank]

    @property
    def baselines(self) -> list[Entry]:
        return [row for row in self.rows if not row.rank]


def leaderboard(
    session: Session, viewer: User | None, phase: Phase, *, as_participant: bool = False
) -> Leaderboard:
    sight = sight_of(session, viewer, phase, as_participant=as_participant)
    return Leaderboard(
        sealed=not sight.sees_scores,
        rescoring=_count_rescoring(session, phase) if sight.sees_scores else 0,
        tasks=[task.name for task in phase.scored_tasks],
        rows=_rows(session, phase, sight) if sight.sees_scores else [],
    )


def contenders(phase: Phase) -> Select[Submission, Evaluation]:
    """The phase's scored submissions that are not disqualified, best first."""
    return (
        select(Submission, Evaluation)
        .join(Submission.evaluations)
        .outerjoin(Submission.team)
        .where(
            Submission.phase_id == phase.id,
            Submission.disqualified.is_(None),
            Team.disqualified.is_(None),
            Evaluation.is_official,
            Evaluation.score.is_not(None),
        )
        .order_by(*_BEST_FIRST)
    )


def _count_rescoring(session: Session, phase: Phase) -> int:
    return session.execute(
        select(func.count(Evaluation.id))
        .join(Submission)
        .where(
            Submission.phase_id == phase.id,
            ~Evaluation.is_official,
            Evaluation.state != EvaluationState.FINISHED,
        )
    ).scalar_one()


def _rows(session: Session, phase: Phase, sight: Sight) -> list[Entry]:
    # Each baseline stands alone, as if it were a team.
    entrant = (Submission.team_id, case((Submission.team_id.is_(None), Submission.id)))
    place = func.row_number().over(partition_by=entrant, order_by=_BEST_FIRST).label("place")
    scored = (
        contenders(phase)
        .with_only_columns(Evaluation.id, place, maintain_column_froms=True)
        .order_by(None)
        .subquery()
    )
    best = session.execute(
        select(
            Evaluation.id,
            Evaluation.score,
            Evaluation.submission_id,
            Submission.team_id,
            func.coalesce(Team.name, Submission.name).label("name"),
            Submission.submitted_at,
        )
        .select_from(Evaluation)
        .join(scored, (scored.c.id == Evaluation.id) & (scored.c.place == 1))
        .join(Submission, Submission.id == Evaluation.submission_id)
        .outerjoin(Team)
        .order_by(*_BEST_FIRST)
    ).all()
    tasks = _task_scores(session, [row.id for row in best], sight)
    ranks = count(1)
    return [
        Entry(
            rank=next(ranks) if row.team_id else None,
            team=row.name,
            score=sight.score(row.score),
            tasks=tasks[row.id],
            submitted_at=row.submitted_at,
            is_own=sight.is_own(row.team_id),
            submission_id=row.submission_id if sight.may_open(row.team_id) else None,
        )
        for row in best
    ]


def _task_scores(
    session: Session, evaluation_ids: Sequence[int], sight: Sight
) -> dict[int, dict[str, float | None]]:
    scores: dict[int, dict[str, float | None]] = defaultdict(dict)
    for evaluation_id, name, score in session.execute(
        select(TaskRun.evaluation_id, Task.name, TaskRun.score)
        .select_from(TaskRun)
        .join(TaskVersion)
        .join(Task)
        .where(TaskRun.evaluation_id.in_(evaluation_ids))
        .order_by(Task.name)
    ):
        scores[evaluation_id][name] = sight.score(score)
    return scores
