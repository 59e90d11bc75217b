"""The database's tables. The rules that change their rows are in the other packages."""

from competition.tables.accounts import ApiToken, Attempt, User
from competition.tables.base import Table
from competition.tables.competitions import Competition, Page, Phase, Registration, Results
from competition.tables.evaluations import (
    UNFINISHED,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Priority,
    RunState,
    TaskRun,
)
from competition.tables.organizers import Announcement, AuditEntry, Organizer
from competition.tables.rankings import PublishedRanking
from competition.tables.runtimes import PhaseRuntime
from competition.tables.statistics import Board, TaskFitness
from competition.tables.submissions import Charge, Submission
from competition.tables.tasks import ChangeState, Task, TaskChange, TaskVersion
from competition.tables.teams import Grant, InheritedCharge, Membership, Team
from competition.tables.workers import GpuClaim, Worker

__all__ = [
    "UNFINISHED",
    "Announcement",
    "ApiToken",
    "Attempt",
    "AuditEntry",
    "Board",
    "ChangeState",
    "Charge",
    "Competition",
    "Evaluation",
    "EvaluationState",
    "GpuClaim",
    "Grant",
    "InheritedCharge",
    "Kind",
    "Membership",
    "ModelRun",
    "Organizer",
    "Page",
    "Phase",
    "PhaseRuntime",
    "Priority",
    "PublishedRanking",
    "Registration",
    "Results",
    "RunState",
    "Submission",
    "Table",
    "Task",
    "TaskChange",
    "TaskFitness",
    "TaskRun",
    "TaskVersion",
    "Team",
    "User",
    "Worker",
]
