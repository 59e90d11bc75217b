"""Who may see what. Pages, the API, mail and archives show only what `visibility_of` lets through.

Whatever a participant sees of a hidden task can carry data out of the sandbox, so it is coarse.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from sqlalchemy.orm import Session

from competition.access.roles import is_organizer, is_visible, team_of
from competition.base.errors import NotFound
from competition.base.hidden_markdown import without_hidden_parts
from competition.tables import Competition, Phase, Submission, TaskVersion, User
from competition.tables.base import utc_now


class Detail(IntEnum):
    """How much is shown of runs on hidden tasks."""

    VERDICT = 0
    COARSE = 1
    EVERYTHING = 2


@dataclass(frozen=True)
class Visibility:
    """What one viewer may see of one phase. With `steps_only`, only the Ladder's steps count.

    Whoever does not see the tasks' names gets no figure for a single task either.
    """

    detail: Detail
    team_id: int | None
    steps_only: bool = False
    tasks_are_released: bool = False
    sees_task_names: bool = False
    values_are_shared: bool = False

    @cached_property
    def sees_scores(self) -> bool:
        return self.detail >= Detail.COARSE

    @cached_property
    def sees_everything(self) -> bool:
        return self.detail is Detail.EVERYTHING

    def is_own(self, team_id: int | None) -> bool:
        return team_id is not None and team_id == self.team_id

    def can_open(self, team_id: int | None) -> bool:
        """Whether the viewer may know of that team's submissions."""
        return self.is_own(team_id) or self.sees_everything

    def of(self, submission: Submission) -> "Visibility":
        """The visibility of one submission's scores and errors.

        On a Ladder, a submission that is not a step shows only its verdict, as in a sealed phase.
        """
        is_withheld = self.steps_only and not submission.is_step
        return replace(self, detail=Detail.VERDICT) if is_withheld else self

    def sees_models_of(self, version: TaskVersion) -> bool:
        """Whether each model's value, gap and time, and the diagnostics, are shown.

        Participants see them only for the version of a task that was released.
        """
        task = version.task
        is_released = self.tasks_are_released and not task.withdrawn and version is task.version
        return self.sees_everything or is_released

    def sees_others_values_on(self, version: TaskVersion) -> bool:
        """Whether the values of every ranked entry are shown, and not only the viewer's own."""
        return self.sees_everything or (self.values_are_shared and self.sees_models_of(version))

    def score(self, score: float | None) -> float | None:
        """A score, standard error or chance level as shown: to two decimals for participants."""
        if score is None or not self.sees_scores:
            return None
        return score if self.sees_everything else round(score, 2)

    def progress(self, done: int, total: int) -> float | None:
        """Progress as shown, from 0 to 1: in whole quarters for participants."""
        if not self.sees_scores:
            return None
        return done / total if self.sees_everything else 4 * done // total / 4

    def seconds(self, seconds: float | None) -> float | None:
        """A duration as shown: in whole minutes for participants."""
        if seconds is None or not self.sees_scores:
            return None
        return seconds if self.sees_everything else round(seconds / 60) * 60


def visibility_of(
    session: Session, viewer: User | None, phase: Phase, *, as_participant: bool = False
) -> Visibility:
    """What the viewer may see of the phase. `as_participant` ignores an organizer's role."""
    if is_organizer(session, viewer, phase.competition) and not as_participant:
        detail = Detail.EVERYTHING
    else:
        detail = Detail.VERDICT if phase.is_sealed else Detail.COARSE
    team = team_of(session, viewer, phase.competition)
    has_begun = phase.has_opened(utc_now()) or phase.is_published
    return Visibility(
        detail,
        team.id if team else None,
        steps_only=phase.is_on_ladder and detail is not Detail.EVERYTHING,
        tasks_are_released=phase.is_released and not phase.awaits_publication,
        sees_task_names=detail is Detail.EVERYTHING or (has_begun and not phase.is_sealed),
        values_are_shared=phase.shares_values,
    )


def readable_markdown(
    session: Session, viewer: User | None, competition: Competition, markdown: str
) -> str:
    """The source of a page, the rules or an announcement, as this viewer may read it."""
    shown = without_hidden_parts(markdown)
    return markdown if shown != markdown and is_organizer(session, viewer, competition) else shown


def open_submission(
    session: Session, viewer: User, submission_id: int, *, as_participant: bool = False
) -> tuple[Submission, Visibility]:
    """Find a submission that the viewer may see, with the visibility of its phase.

    Another team's submission gives the same error as one that does not exist.
    """
    submission = session.get(Submission, submission_id)
    if submission and is_visible(session, viewer, submission.phase.competition):
        visibility = visibility_of(session, viewer, submission.phase, as_participant=as_participant)
        if visibility.can_open(submission.team_id):
            return submission, visibility
    raise NotFound(f"Your team has no submission {submission_id}.")
