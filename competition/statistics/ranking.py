"""Queries that rank each team's best submission at full precision. The earlier upload wins a tie.

Only scores from the present versions of the tasks are compared.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select, union_all
from sqlalchemy.orm import Session, aliased

from competition.tables import UNFINISHED, Board, Evaluation, Phase, Submission, Team

AnyRow = Row[*tuple[Any, ...]]

IS_RERUNNING = ~Evaluation.is_official & Evaluation.state.in_(UNFINISHED)
IS_OUTDATED = Evaluation.outdated_at.is_not(None)

_BEST_FIRST = (Evaluation.score.desc(), Submission.submitted_at, Submission.id)
IS_OFFICIAL_SCORE = Evaluation.is_official & Evaluation.score.is_not(None)
_COUNTS = Submission.disqualified.is_(None) & IS_OFFICIAL_SCORE & ~IS_OUTDATED
_ENTRY = (
    Evaluation.id,
    Evaluation.score,
    Evaluation.standard_error,
    Evaluation.submission_id,
    Submission.team_id,
    func.coalesce(Team.name, Submission.name).label("name"),
    Submission.submitted_at,
    Submission.framework,
)


@dataclass(frozen=True)
class BoardStatistics:
    """A leaderboard's statistics, as the sweep last computed them. Ids are of evaluations.

    `ranges` holds a `scoring_program.comparison.RankRange` for each of the `ranked`. `records` are
    the entries that led the phase for a time. `chance_95` is for the average over `versions`.
    """

    ranked: list[int] = field(default_factory=list)
    ranges: list[Sequence[Any]] = field(default_factory=list)
    records: list[int] = field(default_factory=list)
    versions: list[int] = field(default_factory=list)
    chance_95: float | None = None

    def chance_for(self, versions: list[int]) -> float | None:
        """The chance level, if it was computed for these task versions."""
        return self.chance_95 if sorted(versions) == self.versions else None


def stored_statistics(session: Session, phase: Phase, steps_only: bool) -> BoardStatistics:
    column = Board.by_step if steps_only else Board.by_best
    return BoardStatistics(**session.scalar(select(column).filter_by(phase_id=phase.id)) or {})


def current_versions(phase: Phase) -> list[int]:
    """The sorted ids of the current versions of the phase's tasks."""
    return sorted(task.version.id for task in phase.scored_tasks if task.version)


def rankable_submissions(phase: Phase, steps_only: bool = False) -> Select[Submission, Evaluation]:
    """The phase's submissions that have a score on its tasks as they are now, best first."""
    return _eligible(phase).where(_counts(steps_only)).order_by(*_BEST_FIRST)


def published_submissions(phase: Phase) -> Select[Submission, Evaluation]:
    """The phase's submissions with their last published scores, best first."""
    return _eligible(phase).where(Evaluation.is_published).order_by(*_BEST_FIRST)


def scored_submissions(phase: Phase) -> Select[Submission, Evaluation]:
    """The submissions with a score. They are in no order, as outdated ones cannot be compared."""
    return _eligible(phase).where(IS_OFFICIAL_SCORE)


def official_results(phase: Phase) -> Select[Submission, Evaluation]:
    """The submissions that are not disqualified, with their official evaluations, in no order."""
    return _eligible(phase).where(Evaluation.is_official)


def _eligible(phase: Phase) -> Select[Submission, Evaluation]:
    return (
        select(Submission, Evaluation)
        .join(Submission.evaluations)
        .outerjoin(Submission.team)
        .where(Submission.phase_id == phase.id)
        .where(Submission.disqualified.is_(None), Team.disqualified.is_(None))
    )


def best_entries(session: Session, phase: Phase, steps_only: bool) -> Sequence[AnyRow]:
    """Each team's best and every baseline, best first. `id` is the evaluation's."""
    query = _best_entries(phase.competition_id, phase.id, steps_only)
    return session.connection().execute(query).all()


@lru_cache(maxsize=64)  # Building it is a good part of a page's time.
def _best_entries(competition_id: int, phase_id: int, steps_only: bool) -> Select[*tuple[Any, ...]]:
    counting = select(Evaluation.id).join(Submission).where(_counting(phase_id, steps_only))
    team = aliased(Team)
    # One look at each team's entries is several times quicker than sorting the whole phase.
    its_best = counting.where(Submission.team_id == team.id).order_by(*_BEST_FIRST).limit(1)
    chosen = union_all(
        select(its_best.scalar_subquery().label("id")).where(
            team.competition_id == competition_id, team.disqualified.is_(None)
        ),
        counting.where(Submission.team_id.is_(None)),
    ).subquery()
    return (
        select(*_ENTRY)
        .select_from(chosen)
        .join(Evaluation, Evaluation.id == chosen.c.id)
        .join(Submission)
        .outerjoin(Team)
        .order_by(*_BEST_FIRST)
    )


def outdated_entries(session: Session, phase: Phase, steps_only: bool) -> list[AnyRow]:
    """The best outdated score of each team and baseline, from the latest tasks that gave it one."""
    if not _count_in(session, phase, IS_OUTDATED):
        return []
    query = scored_submissions(phase).with_only_columns(*_ENTRY, maintain_column_froms=True)
    if steps_only:
        query = query.where(Submission.is_step.is_(True))
    query = query.where(IS_OUTDATED).order_by(Evaluation.outdated_at.desc(), *_BEST_FIRST)
    return first_of_each(session.execute(query))


def entries_by_id(session: Session, evaluation_ids: Sequence[int]) -> list[AnyRow]:
    """The rows of these evaluations in the given order, even if disqualified or replaced since."""
    rows = session.connection().execute(_entries(evaluation_ids))
    found = {row.id: row for row in rows}
    return [found[key] for key in evaluation_ids]


def still_counting(
    session: Session, evaluation_ids: Sequence[int], steps_only: bool
) -> Sequence[AnyRow]:
    """Those of these entries that can still be ranked, best first."""
    query = _entries(evaluation_ids).where(_counts(steps_only), Team.disqualified.is_(None))
    return session.execute(query.order_by(*_BEST_FIRST)).all()


def _entries(evaluation_ids: Sequence[int]) -> Select[*tuple[Any, ...]]:
    query = select(*_ENTRY).select_from(Evaluation).join(Submission).outerjoin(Team)
    return query.where(Evaluation.id.in_(evaluation_ids))


def first_of_each(rows: Iterable[AnyRow]) -> list[AnyRow]:
    """Each team's first row, and every baseline's."""
    first: dict[int, AnyRow] = {}
    for row in rows:
        first.setdefault(row.team_id or -row.id, row)
    return list(first.values())


def leaders(best_first: Iterable[AnyRow]) -> Iterator[AnyRow]:
    """The entries that led for a time: each was uploaded before all better ones."""
    earliest = None
    for row in best_first:
        if earliest is None or row.submitted_at < earliest:
            earliest = row.submitted_at
            yield row


def count_rescoring(session: Session, phase: Phase) -> int:
    """How many of the phase's submissions are running again."""
    return _count_in(session, phase, IS_RERUNNING)


def _count_in(session: Session, phase: Phase, is_rare: ColumnElement[bool]) -> int:
    # Not a join, for which SQLite would walk the whole phase to find the few.
    its_phase = select(Submission.phase_id).where(Submission.id == Evaluation.submission_id)
    found = select(func.count(Evaluation.id)).where(is_rare)
    return session.execute(found.where(its_phase.scalar_subquery() == phase.id)).scalar_one()


def _counting(phase_id: int, steps_only: bool) -> ColumnElement[bool]:
    return (Submission.phase_id == phase_id) & _counts(steps_only)


def _counts(steps_only: bool) -> ColumnElement[bool]:
    return _COUNTS & Submission.is_step.is_(True) if steps_only else _COUNTS
