"""Who may see what. Pages and the API show only what `sight_of` lets through.

Whatever a participant sees of a hidden task can carry data out of the sandbox, so it is coarse.
"""

from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy.orm import Session

from competition.tables import Phase, Results, Submission, User
from competition.teams import team_of


class Detail(IntEnum):
    """How much is shown of runs on hidden tasks."""

    VERDICT = 0
    COARSE = 1
    EVERYTHING = 2


@dataclass(frozen=True)
class Sight:
    """One viewer's sight of one phase."""

    detail: Detail
    team_id: int | None

    @property
    def sees_scores(self) -> bool:
        return self.detail >= Detail.COARSE

    @property
    def sees_everything(self) -> bool:
        return self.detail is Detail.EVERYTHING

    def may_open(self, submission: Submission) -> bool:
        is_own = self.team_id is not None and submission.team_id == self.team_id
        return is_own or self.sees_everything

    def score(self, score: float | None) -> float | None:
        if score is None or not self.sees_scores:
            return None
        return score if self.sees_everything else round(score, 2)

    def progress(self, done: int, total: int) -> float | None:
        """From 0 to 1, for participants in whole quarters."""
        if not self.sees_scores:
            return None
        return done / total if self.sees_everything else 4 * done // total / 4

    def seconds(self, seconds: float | None) -> float | None:
        """For participants in whole minutes."""
        if seconds is None or not self.sees_scores:
            return None
        return seconds if self.sees_everything else round(seconds / 60) * 60


def sight_of(session: Session, viewer: User | None, phase: Phase) -> Sight:
    """A site's administrators organize all of its competitions."""
    if viewer and viewer.is_admin:
        detail = Detail.EVERYTHING
    else:
        detail = Detail.VERDICT if phase.results is Results.SEALED else Detail.COARSE
    team = team_of(session, viewer, phase.competition)
    return Sight(detail, team.id if team else None)
