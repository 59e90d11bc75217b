"""Keeps the stored statistics up to date with the scores, whatever changed them."""

from dataclasses import asdict, astuple

from sqlalchemy import BigInteger, cast, func, select, update
from sqlalchemy.orm import Session, selectinload

from competition.infrastructure.database import lock
from competition.infrastructure.platform import Platform
from competition.statistics.evaluations import estimates_of
from competition.statistics.fingerprints import compute_missing_fingerprints
from competition.statistics.ladder import update_ladder
from competition.statistics.ranking import (
    BoardStatistics,
    best_entries,
    count_rescoring,
    current_versions,
    entries_by_id,
    leaders,
    rankable_submissions,
)
from competition.statistics.tasks import chance_levels, chance_of_tasks, compute_missing_fitness
from competition.tables import Board, Evaluation, Phase, PublishedRanking, Submission
from scoring_program.comparison import rank_ranges

_BACKLOG_SECONDS = 0.5
_PRIME = 2**31 - 1


def refresh_statistics(platform: Platform) -> None:
    """Recompute the stale statistics, outside any lock. Several processes may do so at once."""
    compute_missing_fitness(platform, _BACKLOG_SECONDS)
    with platform.reading() as session:
        boards = session.execute(select(Board.phase_id, Board.fingerprint))
        stored = {board.phase_id: board.fingerprint for board in boards}
        phases = session.scalars(select(Phase).options(selectinload(Phase.tasks))).all()
        stale = [
            (phase.id, phase.keeps_steps, fingerprint)
            for phase in phases
            if (fingerprint := _fingerprint(session, phase)) != stored.get(phase.id)
        ]
    for phase_id, keeps_steps, fingerprint in stale:
        # New steps change the fingerprint, so the next refresh will look again.
        if keeps_steps and update_ladder(platform, phase_id):
            fingerprint = ""
        _refresh_board(platform, phase_id, fingerprint)
    _add_published_statistics(platform)
    compute_missing_fingerprints(platform, _BACKLOG_SECONDS)


def _add_published_statistics(platform: Platform) -> None:
    """Give each published ranking its statistics, once its errors and chance levels exist."""
    computed = {}
    with platform.reading() as session:
        lacking = select(PublishedRanking).where(PublishedRanking.statistics.is_(None))
        for ranking in session.scalars(lacking).all():
            if len(chance_levels(session, ranking.versions)) < len(ranking.versions):
                continue
            ranked = [row.id for row in entries_by_id(session, ranking.entries) if row.team_id]
            statistics = _statistics_of(session, ranked, ranking.records, ranking.versions)
            if statistics.ranked == ranked:
                computed[ranking.id] = asdict(statistics)
    for ranking_id, found in computed.items():
        with platform.writing() as session:
            session.execute(
                update(PublishedRanking).filter_by(id=ranking_id).values(statistics=found)
            )


def _fingerprint(session: Session, phase: Phase) -> str:
    """A text that changes whenever the phase's statistics would.

    It is taken before the scores are read, so that statistics that missed a change are computed
    again.
    """
    scrambled = cast(Evaluation.id, BigInteger) * Evaluation.id % _PRIME
    entries = session.execute(
        rankable_submissions(phase)
        .with_only_columns(
            func.count(),
            func.count(Evaluation.standard_error),
            func.sum(scrambled),
            func.sum(scrambled).filter(Submission.is_step.is_(True)),
            maintain_column_froms=True,
        )
        .order_by(None)
    ).one()
    versions = current_versions(phase)
    waits_for = count_rescoring(session, phase) if phase.keeps_steps else None
    return f"{tuple(entries)} {versions} {len(chance_levels(session, versions))} {waits_for}"


def _refresh_board(platform: Platform, phase_id: int, fingerprint: str) -> None:
    with platform.reading() as session:
        if (phase := session.get(Phase, phase_id)) is None:
            return
        by_best = asdict(_board_statistics(session, phase, steps_only=False))
        by_step = (
            asdict(_board_statistics(session, phase, steps_only=True)) if phase.is_on_ladder else {}
        )
    with platform.writing() as session:
        lock(session, Phase, phase_id)
        board = session.scalar(select(Board).filter_by(phase_id=phase_id)) or Board(
            phase_id=phase_id
        )
        board.fingerprint, board.by_best, board.by_step = fingerprint, by_best, by_step
        session.add(board)


def _board_statistics(session: Session, phase: Phase, *, steps_only: bool) -> BoardStatistics:
    ranked = [row.id for row in best_entries(session, phase, steps_only) if row.team_id]
    records = _leader_ids(session, phase, steps_only)
    return _statistics_of(session, ranked, records, current_versions(phase))


def _statistics_of(
    session: Session, ranked: list[int], records: list[int], versions: list[int]
) -> BoardStatistics:
    estimates = estimates_of(session, ranked)
    if len(estimates) < len(ranked):
        ranked = []
    return BoardStatistics(
        ranked=ranked,
        ranges=[astuple(each) for each in rank_ranges([estimates[key] for key in ranked])],
        records=records,
        versions=versions,
        chance_95=chance_of_tasks(session, versions),
    )


def _leader_ids(session: Session, phase: Phase, steps_only: bool) -> list[int]:
    best_first = (
        rankable_submissions(phase, steps_only)
        .with_only_columns(Evaluation.id, Submission.submitted_at, maintain_column_froms=True)
        .where(Submission.team_id.is_not(None))
    )
    return [row.id for row in leaders(session.execute(best_first))]
