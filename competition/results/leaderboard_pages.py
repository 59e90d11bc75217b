"""One page of a leaderboard, from the process's cache wherever that holds.

All viewers with the same rights share one ranking, in which a team's own row is marked last. An
upload changes only the counts of uploads, so those are cached apart from the scores.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from competition.access.roles import visible_phase
from competition.access.visibility import Visibility, visibility_of
from competition.base.paging import Paged
from competition.infrastructure.read_cache import cached
from competition.results.entries import (
    Entry,
    add_uploads,
    count_uploads,
    with_one_task,
    with_task_scores,
    with_uploads,
)
from competition.results.leaderboard import Leaderboard, leaderboard_outline
from competition.results.leaderboard_query import LeaderboardQuery
from competition.tables import Evaluation, Phase, Scope, Submission, User

T = TypeVar("T")

_OWNERS = (
    select(Submission.team_id, Evaluation.id, Submission.id)
    .join(Evaluation)
    .where(Evaluation.id.in_(bindparam("ids", expanding=True)))
)


class _Place(NamedTuple):
    """A team's row on the board."""

    evaluation_id: int
    submission_id: int
    rank: int | None


@dataclass(frozen=True)
class BoardAccess:
    """What one viewer may see of a phase's leaderboard.

    `visibility` has no team, so that it is equal for all with the same rights. One that
    `is_public` shows nothing of other teams that a visitor could not see.
    """

    phase_id: int
    visibility: Visibility
    team_id: int | None
    is_public: bool


def board_access(
    session: Session,
    viewer: User | None,
    slug: str,
    phase_slug: str,
    *,
    as_participant: bool = False,
) -> BoardAccess:
    """Raises `NotFound` unless the viewer may see the competition."""

    def find() -> BoardAccess:
        phase = visible_phase(session, viewer, slug, phase_slug)
        visibility = visibility_of(session, viewer, phase, as_participant=as_participant)
        competition = phase.competition
        is_hidden = visibility.sees_everything or competition.private or competition.is_draft
        shared = replace(visibility, team_id=None)
        return BoardAccess(phase.id, shared, visibility.team_id, is_public=not is_hidden)

    key = (BoardAccess, viewer and viewer.email, slug, phase_slug, as_participant)
    return cached(session, Scope.SETUP, key, find)


class BoardPage:
    """The page that a query asks for, in one request. Whatever is not used is not read.

    With `baselines_apart`, its `rows` are teams, and `baselines` has all the others.
    """

    def __init__(
        self,
        session: Session,
        access: BoardAccess,
        query: LeaderboardQuery,
        *,
        baselines_apart: bool = False,
    ) -> None:
        self._session, self._access, self._query = session, access, query
        self._baselines_apart = baselines_apart
        self._arrangement = (baselines_apart, *vars(query).values())
        self._phase: Phase | None = None
        scope = Scope.UPLOADS if query.sorts_by_uploads else Scope.SCORES
        self._rows = self._shared(scope, ("rows", self._arrangement), self._arrange)
        self._uploads = self._shared(
            Scope.UPLOADS,
            ("uploads", self._arrangement),
            lambda: count_uploads(session, access.phase_id, self._rows.items),
        )
        places = self._shared(Scope.SCORES, "places", self._read_places) if access.team_id else {}
        self._own = places.get(access.team_id)

    @property
    def phase(self) -> Phase:
        self._phase = self._phase or self._session.get_one(Phase, self._access.phase_id)
        return self._phase

    @property
    def board(self) -> Leaderboard:
        """The whole board as a viewer without a team sees it, with no task scores or uploads."""

        def read() -> Leaderboard:
            visibility, revision = self._access.visibility, self._query.revision
            return leaderboard_outline(self._session, self.phase, visibility, revision)

        return self._shared(Scope.SCORES, "outline", read)

    @property
    def rows(self) -> Paged[Entry]:
        rows = map(self._mark_own, add_uploads(self._rows.items, self._uploads))
        return replace(self._rows, items=list(rows))

    @property
    def baselines(self) -> list[Entry]:
        return self._shared(
            Scope.SCORES, "baselines", lambda: self._with_task_scores(self.board.baselines)
        )

    @property
    def own_rank(self) -> int | None:
        return self._own.rank if self._own else None

    def remember(self, key: Hashable, render: Callable[[], T]) -> T:
        """Cache what is made of `phase`, `board`, `rows` and `baselines`, for all who see those."""
        shown = tuple(row.evaluation_id for row in self._rows.items)
        team_id = self._access.team_id if self._own and self._own.evaluation_id in shown else None
        key = ("rendered", self._arrangement, team_id, key)
        return self._shared(Scope.SCORES, key, render, (shown, self._uploads))

    def _shared(
        self, scope: Scope, key: Hashable, compute: Callable[[], T], version: Hashable = ()
    ) -> T:
        """Cache a value for all who have this viewer's rights."""
        visibility = self._access.visibility
        # Otherwise the time of a response would tell when a sealed score has changed.
        scope = scope if visibility.sees_scores else Scope.SETUP
        key = (BoardPage, self._access.phase_id, visibility, self._query.revision, key)
        return cached(self._session, scope, key, compute, version)

    def _arrange(self) -> Paged[Entry]:
        board, query = self.board, self._query
        rows = board.entries if self._baselines_apart else board.rows
        if query.sorts_by_uploads:
            rows = with_uploads(self._session, self._access.phase_id, rows)
        elif query.sort == "task" and query.task in board.tasks:
            rows = with_one_task(self._session, self._access.visibility, rows, query.task)
        page = query.of_list(query.arrange(rows))
        return replace(page, items=self._with_task_scores(page.items))

    def _with_task_scores(self, rows: Sequence[Entry]) -> list[Entry]:
        visibility = self._access.visibility
        return with_task_scores(self._session, visibility, rows, self.board.off_runtime)

    def _mark_own(self, row: Entry) -> Entry:
        if not self._own or row.evaluation_id != self._own.evaluation_id:
            return row
        team_id, submission_id = self._access.team_id, self._own.submission_id
        return replace(row, is_own=True, team_id=team_id, submission_id=submission_id)

    def _read_places(self) -> dict[int | None, _Place]:
        ranks = {row.evaluation_id: row.rank for row in self.board.entries}
        owners = self._session.connection().execute(_OWNERS, {"ids": list(ranks)}).all()
        return {team: _Place(key, submission, ranks[key]) for team, key, submission in owners}
