"""One page of a leaderboard, from the process's cache wherever that holds.

All viewers with the same rights share one ranking, in which a team's own row is marked last. An
upload changes only the counts of uploads, so those are cached apart from the scores.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.roles import visible_phase
from competition.access.visibility import Visibility, visibility_of
from competition.base.paging import Paged
from competition.infrastructure.read_cache import cached
from competition.results.entries import Entry, with_one_task, with_task_scores, with_uploads
from competition.results.leaderboard import Leaderboard, leaderboard_outline
from competition.results.leaderboard_query import LeaderboardQuery
from competition.tables import Evaluation, Phase, Scope, Submission, User

T = TypeVar("T")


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
    """The page that a query asks for. It lasts for one request, and reads only what is used.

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

    @cached_property
    def phase(self) -> Phase:
        return self._session.get_one(Phase, self._access.phase_id)

    @cached_property
    def board(self) -> Leaderboard:
        """The whole board, without task scores and upload counts."""
        return replace(self._outline, rows=self._with_own(self._outline.rows))

    @cached_property
    def rows(self) -> Paged[Entry]:
        return replace(self._shared_rows, items=self._with_own(self._shared_rows.items))

    @property
    def baselines(self) -> list[Entry]:
        return self._shared(
            Scope.SCORES, "baselines", lambda: self._with_task_scores(self._outline.baselines)
        )

    def remember(self, key: Hashable, render: Callable[[], T]) -> T:
        """Cache what is made of this page and of the setup. `key` must name its viewer."""
        rows = self._shared_rows.items
        uploads = tuple((row.evaluation_id, row.entries, row.last_upload_at) for row in rows)
        return self._shared(Scope.SCORES, (self._arrangement, key), render, uploads)

    def remember_for_all(self, key: Hashable, render: Callable[[], T]) -> T:
        """The same, for all who see these `rows` alike. It may show the team's row only there."""
        has_own_row = any(row.is_own for row in self.rows.items)
        return self.remember(("for all", key, has_own_row and self._access.team_id), render)

    def _shared(
        self, scope: Scope, key: Hashable, compute: Callable[[], T], version: Hashable = ()
    ) -> T:
        """Cache a value for all who have this viewer's rights."""
        visibility = self._access.visibility
        # Otherwise the time of a response would tell when a sealed score has changed.
        scope = scope if visibility.sees_scores else Scope.SETUP
        key = (BoardPage, self._access.phase_id, visibility, self._query.revision, key)
        return cached(self._session, scope, key, compute, version)

    @cached_property
    def _outline(self) -> Leaderboard:
        def read() -> Leaderboard:
            visibility, revision = self._access.visibility, self._query.revision
            return leaderboard_outline(self._session, self.phase, visibility, revision)

        return self._shared(Scope.SCORES, "outline", read)

    @cached_property
    def _shared_rows(self) -> Paged[Entry]:
        def count_uploads() -> Paged[Entry]:
            if self._query.sorts_by_uploads:
                return self._arrange()
            page = self._shared(Scope.SCORES, ("scores", self._arrangement), self._arrange)
            return replace(page, items=self._with_uploads(page.items))

        return self._shared(Scope.UPLOADS, ("rows", self._arrangement), count_uploads)

    def _arrange(self) -> Paged[Entry]:
        board, query = self._outline, self._query
        rows = board.entries if self._baselines_apart else board.rows
        if query.sorts_by_uploads:
            rows = self._with_uploads(rows)
        elif query.sort == "task" and query.task in board.tasks:
            rows = with_one_task(self._session, self._access.visibility, rows, query.task)
        page = query.of_list(query.arrange(rows))
        return replace(page, items=self._with_task_scores(page.items))

    def _with_uploads(self, rows: Sequence[Entry]) -> list[Entry]:
        return with_uploads(self._session, self._access.phase_id, rows)

    def _with_task_scores(self, rows: Sequence[Entry]) -> list[Entry]:
        visibility = self._access.visibility
        return with_task_scores(self._session, visibility, rows, self._outline.off_runtime)

    def _with_own(self, rows: Sequence[Entry]) -> list[Entry]:
        team_id = self._access.team_id
        owners = self._shared(Scope.SCORES, "owners", self._read_owners) if team_id else {}
        evaluation_id, submission_id = owners.get(team_id, (None, None))
        return [
            replace(row, is_own=True, team_id=team_id, submission_id=submission_id)
            if row.evaluation_id == evaluation_id
            else row
            for row in rows
        ]

    def _read_owners(self) -> dict[int | None, tuple[int, int]]:
        """The ids of each team's evaluation and submission on the board."""
        shown = Evaluation.id.in_([row.evaluation_id for row in self._outline.entries])
        found = select(Submission.team_id, Evaluation.id, Submission.id).join(Evaluation)
        rows = self._session.connection().execute(found.where(shown))
        return {team_id: (evaluation, submission) for team_id, evaluation, submission in rows}
