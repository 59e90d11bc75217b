"""A phase's ranking and its uncertainty, as one viewer may see them.

Until it is published, scores and ranks are read from the evaluations, and the sweep's statistics
are shown only while they still match. Afterwards it is the published ranking, or a revision of it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.visibility import Visibility, visibility_of
from competition.results.entries import ByTask, Entry, make_entry, with_task_scores, with_uploads
from competition.statistics.publication import Publication, publications, published_ranking
from competition.statistics.ranking import (
    AnyRow,
    BoardStatistics,
    best_entries,
    count_rescoring,
    current_versions,
    entries_by_id,
    leaders,
    outdated_entries,
    still_counting,
    stored_statistics,
)
from competition.statistics.tasks import chance_levels
from competition.tables import Phase, PublishedRanking, Task, TaskVersion, User
from tasks_data.base.names import name_key


@dataclass(frozen=True)
class Record:
    """An upload that beat all before it."""

    team: str
    score: float
    submitted_at: datetime


@dataclass(frozen=True)
class Leaderboard:
    """A phase's ranking. `rows` has the teams' `entries` and the `baselines`, best first.

    Outdated rows follow the others, by name. `rescoring` counts the submissions that are running
    again. With `ladder`, all of it derives from the accepted steps. A published one is the
    `revision` of that number among its `revisions`, and `off_runtime` lists the evaluations whose
    runtime differed from the pin when it was published.
    """

    sealed: bool
    rescoring: int
    tasks: list[str]
    rows: list[Entry]
    ladder: bool = False
    chance_95: float | None = None
    task_chance_95: ByTask = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    revision: int | None = None
    revisions: list[Publication] = field(default_factory=list)
    is_being_revised: bool = False
    off_runtime: list[int] | None = None

    @property
    def entries(self) -> list[Entry]:
        return [row for row in self.rows if not row.is_baseline]

    @property
    def ranked(self) -> list[Entry]:
        return [row for row in self.rows if row.rank]

    @property
    def baselines(self) -> list[Entry]:
        return [row for row in self.rows if row.is_baseline]


def leaderboard(
    session: Session,
    viewer: User | None,
    phase: Phase,
    revision: int | None = None,
    *,
    as_participant: bool = False,
) -> Leaderboard:
    visibility = visibility_of(session, viewer, phase, as_participant=as_participant)
    board = leaderboard_outline(session, phase, visibility, revision)
    rows = with_task_scores(session, visibility, board.rows, board.off_runtime)
    return replace(board, rows=with_uploads(session, phase.id, rows))


def leaderboard_outline(
    session: Session, phase: Phase, visibility: Visibility, revision: int | None
) -> Leaderboard:
    """The leaderboard without task scores and upload counts, which a page needs for few rows."""
    ranking = published_ranking(session, phase, revision)
    if not visibility.sees_scores:
        return Leaderboard(sealed=True, rescoring=0, tasks=[], rows=[])
    board = (
        _published(session, phase, visibility, ranking)
        if ranking
        else _live(session, phase, visibility)
    )
    return board if visibility.sees_task_names else replace(board, tasks=[], task_chance_95={})


def _live(session: Session, phase: Phase, visibility: Visibility) -> Leaderboard:
    best = best_entries(session, phase, visibility.steps_only)
    statistics, versions = (
        stored_statistics(session, phase, visibility.steps_only),
        current_versions(phase),
    )
    chance = visibility.score(statistics.chance_for(versions))
    outdated = outdated_entries(session, phase, visibility.steps_only)
    ranked_teams = {row.team_id for row in best if row.team_id} if outdated else set()
    unranked = [row for row in outdated if row.team_id not in ranked_teams]
    # A record may have been disqualified or run again since the sweep.
    candidates = statistics.records + [row.id for row in best if row.team_id][:1]
    tasks = {task.shown_name: task.version.id if task.version else 0 for task in phase.scored_tasks}
    return Leaderboard(
        sealed=False,
        rescoring=count_rescoring(session, phase),
        tasks=sorted(tasks),
        rows=_rows(visibility, best, statistics, chance) + _outdated_rows(visibility, unranked),
        ladder=visibility.steps_only,
        chance_95=chance,
        task_chance_95=_task_chance(session, visibility, tasks),
        records=_records(
            visibility, leaders(still_counting(session, candidates, visibility.steps_only))
        ),
    )


def _published(
    session: Session, phase: Phase, visibility: Visibility, ranking: PublishedRanking
) -> Leaderboard:
    statistics = (
        BoardStatistics(**ranking.statistics)
        if ranking.statistics
        else stored_statistics(session, phase, False)
    )
    chance, outdated = (
        visibility.score(statistics.chance_for(ranking.versions)),
        set(ranking.outdated),
    )
    entries = entries_by_id(session, ranking.entries)
    # A team's outdated entry is here only if an earlier release published it with a rank.
    best = [row for row in entries if row.team_id or row.id not in outdated]
    unranked = [row for row in entries if not row.team_id and row.id in outdated]
    used = (
        select(Task, TaskVersion.id).join(TaskVersion).where(TaskVersion.id.in_(ranking.versions))
    )
    tasks = {task.shown_name: version_id for task, version_id in session.execute(used)}
    return Leaderboard(
        sealed=False,
        rescoring=count_rescoring(session, phase),
        tasks=sorted(tasks),
        rows=_rows(visibility, best, statistics, chance, outdated)
        + _outdated_rows(visibility, unranked),
        chance_95=chance,
        task_chance_95=_task_chance(session, visibility, tasks),
        records=_records(visibility, entries_by_id(session, ranking.records)),
        revision=ranking.number,
        revisions=publications(session, phase),
        is_being_revised=phase.revision_reason is not None,
        off_runtime=ranking.runtime_differs,
    )


def _rows(
    visibility: Visibility,
    best: Sequence[AnyRow],
    statistics: BoardStatistics,
    chance: float | None,
    outdated: Collection[int] = (),
) -> list[Entry]:
    ranked = [key for key, _, _, _, team_id, *_ in best if team_id]
    ranks = dict(zip(ranked, count(1)))
    ranges = (
        dict(zip(ranked, statistics.ranges, strict=True)) if statistics.ranked == ranked else {}
    )
    return [
        make_entry(
            visibility,
            row,
            ranks.get(key := row[0]),
            chance,
            is_outdated=key in outdated,
            rank_range=ranges.get(key),
        )
        for row in best
    ]


def _outdated_rows(visibility: Visibility, rows: Iterable[AnyRow]) -> list[Entry]:
    by_name = sorted(rows, key=lambda row: (name_key(row.name), row.submission_id))
    return [make_entry(visibility, row, None, None, is_outdated=True) for row in by_name]


def _task_chance(session: Session, visibility: Visibility, versions: dict[str, int]) -> ByTask:
    levels = chance_levels(session, versions.values())
    return {name: visibility.score(levels.get(versions[name])) for name in sorted(versions)}


def _records(visibility: Visibility, best_first: Iterable[AnyRow]) -> list[Record]:
    """The entries that led for a time, the oldest first."""
    found = [
        Record(row.name, visibility.score(row.score) or 0, row.submitted_at) for row in best_first
    ]
    return found[::-1]
