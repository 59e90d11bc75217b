"""A phase's leaderboard."""

from datetime import datetime

from api_models.base import PageNumbers, ResponseModel
from api_models.methods import Method
from tasks_data.runtime.frameworks import Framework


class Entry(ResponseModel):
    """One row of a leaderboard: a team's best submission, or a baseline."""

    rank: int | None
    """By the unrounded score; the earlier upload wins a tie. Null for a baseline or an outdated
    entry."""
    best_rank: int | None
    """The best rank that the data supports."""
    worst_rank: int | None
    """The worst rank that the data supports."""
    ties_leader: bool | None
    """Whether the data cannot tell it from the leader."""
    team: str
    """The team's name, or the baseline's."""
    score: float | None
    """The mean over the tasks."""
    standard_error: float | None
    """The standard error of `score`."""
    within_chance: bool | None
    """Whether `score` is no better than chance."""
    tasks: dict[str, float | None]
    """Each task's score by name."""
    task_standard_errors: dict[str, float | None]
    """The standard error of each task's score."""
    framework: Framework
    """The framework that it ran on."""
    method: Method
    """What its team says of it."""
    submitted_at: datetime
    """When this submission arrived."""
    entries: int
    """How many uploads its team has made."""
    last_upload_at: datetime | None
    """When its team's latest upload arrived."""
    submission_id: int | None
    """Given only to its team and to organizers."""
    team_id: int | None
    """Given only to its team and to organizers."""
    is_baseline: bool
    """Whether the organizers entered it."""
    is_outdated: bool
    """Its team has only scores from tasks that have since changed. It is listed last."""
    runtime_differs: bool
    """It has values from another runtime than the phase has now."""


class Record(ResponseModel):
    """An upload that beat all before it."""

    team: str
    score: float
    submitted_at: datetime


class Publication(ResponseModel):
    """The publication of a ranking, or a later revision of it."""

    number: int
    created_at: datetime
    reason: str


class Leaderboard(ResponseModel):
    sealed: bool
    """The phase hides its results from you, so the lists are empty."""
    ladder: bool
    """Everything here is computed from the teams' last steps on the Ladder."""
    tasks: list[str]
    """The tasks' names."""
    entries: list[Entry]
    """Each team's best submission, best first."""
    total: int
    """The number of entries on all pages."""
    baselines: list[Entry]
    """The organizers' entries."""
    rescoring: int
    """How many submissions are running again."""
    chance_95: float | None
    """The chance level: the score that shuffled values exceed one time in twenty."""
    task_chance_95: dict[str, float | None]
    """That level for each task."""
    records: list[Record]
    """The uploads that beat all before them."""
    revision: int | None
    """The published ranking that is shown, by default the latest. Null before publication."""
    revisions: list[Publication]
    """The publication, and each revision since."""
    is_being_revised: bool
    """New scores are awaited, so a revision may follow."""


class LeaderboardPage(Leaderboard, PageNumbers):
    """A leaderboard with one page of its `entries`."""
