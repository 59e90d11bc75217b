"""The records. A table holds facts; the rules that change them live beside this package."""

from competition.tables.accounts import ApiToken, User
from competition.tables.base import Table
from competition.tables.competitions import Competition, Page, Phase, Results
from competition.tables.evaluations import (
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Priority,
    RunState,
    TaskRun,
)
from competition.tables.submissions import Charge, Submission
from competition.tables.tasks import Task, TaskVersion
from competition.tables.teams import Membership, Team
from competition.tables.workers import Worker

__all__ = [
    "ApiToken",
    "Charge",
    "Competition",
    "Evaluation",
    "EvaluationState",
    "Kind",
    "Membership",
    "ModelRun",
    "Page",
    "Phase",
    "Priority",
    "Results",
    "RunState",
    "Submission",
    "Table",
    "Task",
    "TaskRun",
    "TaskVersion",
    "Team",
    "User",
    "Worker",
]
