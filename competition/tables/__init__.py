"""The database's tables. The rules that change their rows are in the other packages."""

from competition.tables.accounts import ApiToken, Attempt, Identity, User
from competition.tables.base import Table
from competition.tables.competitions import (
    Competition,
    Image,
    Page,
    Phase,
    Registration,
    Results,
    RulesVersion,
)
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
from competition.tables.mail import Event, Mail, MutedTopic, Notice, Topic
from competition.tables.organizers import Announcement, AuditEntry, Invitation, Organizer, Role
from competition.tables.rankings import PublishedRanking
from competition.tables.runtimes import PhaseRuntime
from competition.tables.stamps import ChangeStamp, Scope
from competition.tables.statistics import Board, TaskFitness
from competition.tables.submissions import Charge, Submission
from competition.tables.tasks import ChangeState, PreviewScore, Task, TaskChange, TaskVersion
from competition.tables.teams import Grant, InheritedCharge, Membership, Team
from competition.tables.workers import GpuClaim, Worker

__all__ = [
    "UNFINISHED",
    "Announcement",
    "ApiToken",
    "Attempt",
    "AuditEntry",
    "Board",
    "ChangeStamp",
    "ChangeState",
    "Charge",
    "Competition",
    "Evaluation",
    "EvaluationState",
    "Event",
    "GpuClaim",
    "Grant",
    "Identity",
    "Image",
    "InheritedCharge",
    "Invitation",
    "Kind",
    "Mail",
    "Membership",
    "ModelRun",
    "MutedTopic",
    "Notice",
    "Organizer",
    "Page",
    "Phase",
    "PhaseRuntime",
    "PreviewScore",
    "Priority",
    "PublishedRanking",
    "Registration",
    "Results",
    "Role",
    "RulesVersion",
    "RunState",
    "Scope",
    "Submission",
    "Table",
    "Task",
    "TaskChange",
    "TaskFitness",
    "TaskRun",
    "TaskVersion",
    "Team",
    "Topic",
    "User",
    "Worker",
]
