"""Compares a phase's leaderboard with that of the phase before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from competition.access.visibility import Visibility, visibility_of
from competition.base.errors import NotFound
from competition.results.entries import Entry, make_entry, with_task_scores, with_uploads
from competition.results.leaderboard import Leaderboard, leaderboard
from competition.statistics.publication import published_ranking
from competition.statistics.ranking import (
    IS_OUTDATED,
    entries_by_id,
    published_submissions,
    scored_submissions,
)
from competition.tables import Evaluation, Phase, Submission, User


@dataclass(frozen=True)
class Shift:
    """A team's or a baseline's entry in both phases. Changes are from the scores as shown.

    Where it `is_same_program`, `before` is that program's entry, with its team's rank, even if the
    team had a better one. `name` is that of the later submission, for its team and the organizers.
    """

    before: Entry
    after: Entry
    is_same_program: bool
    name: str | None

    @property
    def team(self) -> str:
        return self.after.team

    @property
    def change(self) -> float | None:
        """The later score minus the earlier one, or None if either is outdated."""
        if self.before.is_outdated or self.after.is_outdated:
            return None
        return round((self.after.score or 0) - (self.before.score or 0), 10)

    @property
    def percent_change(self) -> float | None:
        change = self.change
        return (
            100 * change / self.before.score if self.before.score and change is not None else None
        )


@dataclass(frozen=True)
class Comparison:
    """Two phases. `shifts` are in the later one's order, and empty until both are published."""

    before: str
    after: str
    is_published: bool
    shifts: list[Shift]


def compare_phases(
    session: Session, viewer: User | None, phase: Phase, *, as_participant: bool = False
) -> Comparison:
    earlier = phase.predecessor
    if earlier is None:
        raise NotFound(f"No phase comes before {phase.title}.")
    visibility = visibility_of(session, viewer, earlier, as_participant=as_participant)
    if not visibility.sees_everything and (earlier.awaits_publication or phase.awaits_publication):
        return Comparison(earlier.slug, phase.slug, False, [])
    first, second = (
        leaderboard(session, viewer, each, as_participant=as_participant)
        for each in (earlier, phase)
    )
    later = select(Evaluation.id, Submission).join(Submission)
    later = later.where(Evaluation.id.in_([row.evaluation_id for row in second.rows]))
    submissions = dict(session.execute(later).all())
    same = _same_programs(session, earlier, visibility, first, list(submissions))
    best, shifts = {_entrant(row): row for row in first.rows}, []
    for row in second.rows:
        submission = submissions[row.evaluation_id]
        # No other program stands in for a carried one that has since lost its score.
        fallback = None if submission.carried_from_id else best.get(_entrant(row))
        if before := same.get(row.evaluation_id, fallback):
            name = submission.name if row.submission_id else None
            shifts.append(Shift(before, row, row.evaluation_id in same, name))
    return Comparison(earlier.slug, phase.slug, True, shifts)


def _same_programs(
    session: Session,
    phase: Phase,
    visibility: Visibility,
    board: Leaderboard,
    later_ids: Sequence[int],
) -> dict[int, Entry]:
    """By later evaluation, the entry in this phase that was carried there, or has its files."""
    ranking = published_ranking(session, phase)
    later, its_evaluation = aliased(Submission), aliased(Evaluation)
    has_same_files = (
        later.carried_from_id.is_(None)
        & (later.digest == Submission.digest)
        & (later.framework == Submission.framework)
        & (
            (later.team_id == Submission.team_id)
            | (later.team_id.is_(None) & Submission.team_id.is_(None))
            & (later.name == Submission.name)
        )
    )
    pairs = session.execute(
        (published_submissions(phase) if ranking else scored_submissions(phase))
        .with_only_columns(
            its_evaluation.id, Evaluation.id, IS_OUTDATED, maintain_column_froms=True
        )
        .join(later, (later.carried_from_id == Submission.id) | has_same_files)
        .join(its_evaluation, its_evaluation.submission_id == later.id)
        .where(its_evaluation.id.in_(later_ids))
    ).all()
    outdated = set(ranking.outdated if ranking else (key for _, key, is_old in pairs if is_old))
    entries = {row.evaluation_id: row for row in board.rows}
    ranks = {row.team: row.rank for row in board.ranked}
    others = [
        make_entry(
            visibility,
            row,
            ranks.get(row.name) if row.id not in outdated else None,
            board.chance_95,
            is_outdated=row.id in outdated,
        )
        for row in entries_by_id(session, [key for _, key, _ in pairs if key not in entries])
    ]
    others = with_task_scores(session, visibility, others, board.off_runtime)
    entries |= {row.evaluation_id: row for row in with_uploads(session, phase.id, others)}
    return {later_id: entries[key] for later_id, key, _ in pairs}


def _entrant(row: Entry) -> tuple[str, bool]:
    """A key for the row's team or baseline, since a baseline may have a team's name."""
    return row.team, row.is_baseline
