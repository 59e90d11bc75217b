"""Each team's best submission, ranked at full precision. The earlier upload wins a tie."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, Select, func, select, union_all
from sqlalchemy.orm import Session, aliased

from competition.tables import Board, Evaluation, EvaluationState, Phase, Submission, Team

IS_RERUNNING = ~Evaluation.is_official & Evaluation.state.in_(
    [state for state in EvaluationState if state is not EvaluationState.FINISHED]
)

_BEST_FIRST = (Evaluation.score.desc(), Submission.submitted_at, Submission.id)
_COUNTS = Submission.disqualified.is_(None) & Evaluation.is_official & Evaluation.score.is_not(None)


@dataclass(frozen=True)
class Survey:
    """What the sweep last found. Entries are named by their evaluations' ids.

    `ranges` holds a `scoring_program.comparison.RankRange` for each of the `ranked`.
    `records` each led the phase for a time. `chance_95` is for the average over `versions`.
    """

    ranked: list[int] = field(default_factory=list)
    ranges: list[Sequence[Any]] = field(default_factory=list)
    records: list[int] = field(default_factory=list)
    versions: list[int] = field(default_factory=list)
    chance_95: float | None = None

    def chance_for(self, versions: list[int]) -> float | None:
        return self.chance_95 if sorted(versions) == self.versions else None


def last_survey(session: Session, phase: Phase, steps_only: bool) -> Survey:
    column = Board.by_step if steps_only else Board.by_best
    return Survey(**session.scalar(select(column).filter_by(phase_id=phase.id)) or {})


def current_versions(phase: Phase) -> list[int]:
    """Of the tasks that have their content."""
    return sorted(task.version.id for task in phase.scored_tasks if task.version)


def contenders(phase: Phase, steps_only: bool = False) -> Select[Submission, Evaluation]:
    """The phase's scored submissions that are not disqualified, best first."""
    return (
        select(Submission, Evaluation)
        .join(Submission.evaluations)
        .outerjoin(Submission.team)
        .where(*_counting(phase, steps_only), Team.disqualified.is_(None))
        .order_by(*_BEST_FIRST)
    )


def best_entries(
    session: Session, phase: Phase, steps_only: bool
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Each team's best and every baseline, best first. `id` is the evaluation's."""
    counting = select(Evaluation.id).join(Submission).where(*_counting(phase, steps_only))
    team = aliased(Team)
    # One look at each team's entries is several times quicker than sorting the whole phase.
    its_best = counting.where(Submission.team_id == team.id).order_by(*_BEST_FIRST).limit(1)
    chosen = union_all(
        select(its_best.scalar_subquery().label("id")).where(
            team.competition_id == phase.competition_id, team.disqualified.is_(None)
        ),
        counting.where(Submission.team_id.is_(None)),
    ).subquery()
    return session.execute(
        select(
            Evaluation.id,
            Evaluation.score,
            Evaluation.standard_error,
            Evaluation.submission_id,
            Submission.team_id,
            func.coalesce(Team.name, Submission.name).label("name"),
            Submission.submitted_at,
        )
        .select_from(chosen)
        .join(Evaluation, Evaluation.id == chosen.c.id)
        .join(Submission)
        .outerjoin(Team)
        .order_by(*_BEST_FIRST)
    ).all()


def count_rescoring(session: Session, phase: Phase) -> int:
    rerunning = select(Evaluation.submission_id).where(IS_RERUNNING)
    return session.execute(
        select(func.count()).where(Submission.id.in_(rerunning), Submission.phase_id == phase.id)
    ).scalar_one()


def _counting(phase: Phase, steps_only: bool) -> list[Any]:
    return [Submission.phase_id == phase.id, _COUNTS, *([Submission.is_step] if steps_only else [])]
