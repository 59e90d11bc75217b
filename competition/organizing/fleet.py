"""The workers, and whose work they have done, as a competition's organizers see them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from competition.access.roles import organized_competition
from competition.infrastructure.database import database_now
from competition.organizing.runtimes import RuntimeReport, report_runtimes
from competition.queue.heartbeats import parse_slots
from competition.queue.status import QueueStatus, queue_status
from competition.tables import (
    Competition,
    Evaluation,
    ModelRun,
    Phase,
    RunState,
    Submission,
    Task,
    TaskRun,
    TaskVersion,
    Team,
    User,
    Worker,
)
from competition.teams.quota import USES_SLOT_HOURS
from tasks_data.runtime.frameworks import Framework


class WorkerState(StrEnum):
    ALIVE = "alive"
    PAUSED = "paused"
    WITHDRAWN = "withdrawn"
    SILENT = "silent"


@dataclass(frozen=True)
class Work:
    """A model that a worker is running now."""

    submission_id: int
    team: str | None
    task: str
    model: str
    since: datetime | None


@dataclass(frozen=True)
class SlotProblem:
    """A slot that takes no work (`is_out`), or else lacks a framework."""

    gpu: str | None
    is_out: bool
    problems: list[str]


class WorkerReport(BaseModel):
    """A worker's state. `work` lists only this competition's; `busy_slots` counts everyone's."""

    model_config = ConfigDict(from_attributes=True)

    name: str
    state: WorkerState = WorkerState.SILENT
    trouble: str | None = Field(validation_alias=AliasChoices("trouble", "unhealthy_reason"))
    seen_at: datetime
    version: str | None
    sandbox: str
    frameworks: list[Framework]
    gpus: str | None
    slots: int
    free_disk_bytes: int | None
    cache_bytes: int | None
    busy_slots: int = 0
    work: list[Work] = []
    slot_problems: list[SlotProblem] = []

    @property
    def is_running(self) -> bool:
        return self.state in (WorkerState.ALIVE, WorkerState.PAUSED)


@dataclass(frozen=True)
class Usage:
    """A team's slot hours in a phase. With no `team`: baselines, re-runs and platform faults."""

    phase: str
    team: str | None
    slot_hours: float
    max_slot_hours: float | None


@dataclass(frozen=True)
class FleetReport:
    queue: QueueStatus
    workers: list[WorkerReport]
    usage: list[Usage]
    runtimes: list[RuntimeReport]


def report_fleet(session: Session, viewer: User, slug: str) -> FleetReport:
    competition = organized_competition(session, viewer, slug)
    return FleetReport(
        queue_status(session),
        list_workers(session, competition),
        _usage(session, competition),
        report_runtimes(session, competition.phases),
    )


def list_workers(session: Session, competition: Competition | None = None) -> list[WorkerReport]:
    """All registered workers, those with a problem first."""
    now, leases = database_now(session), defaultdict(list)
    for worker, competition_id, *work in session.execute(
        select(ModelRun.worker, Task.competition_id)
        .add_columns(Submission.id, Team.name, Task.name, ModelRun.model, ModelRun.leased_at)
        .select_from(ModelRun)
        .join(TaskRun)
        .join(TaskVersion)
        .join(Task)
        .join(Evaluation, TaskRun.evaluation)
        .join(Submission)
        .outerjoin(Team)
        .where(ModelRun.state == RunState.LEASED)
        .order_by(ModelRun.leased_at)
    ):
        leases[worker].append(
            Work(*work) if competition and competition.id == competition_id else None
        )
    state = case(
        (Worker.has_left, WorkerState.WITHDRAWN.value),
        (~Worker.is_alive(now), WorkerState.SILENT.value),
        (Worker.unhealthy_reason.is_not(None) | (Worker.slots == 0), WorkerState.PAUSED.value),
        else_=WorkerState.ALIVE.value,
    )
    reports = [
        WorkerReport.model_validate(worker).model_copy(
            update={
                "state": WorkerState(its_state),
                "busy_slots": len(leases[worker.name]),
                "work": list(filter(None, leases[worker.name])),
                "slot_problems": _slot_problems(worker),
            }
        )
        for worker, its_state in session.execute(select(Worker, state))
    ]
    return sorted(
        reports,
        key=lambda each: (each.state is WorkerState.ALIVE, not each.slot_problems, each.name),
    )


def _slot_problems(worker: Worker) -> list[SlotProblem]:
    """A worker's slots that have problems. Its identical CPU slots are reported once."""
    slots = dict.fromkeys(parse_slots(worker.slot_reports))
    return [
        SlotProblem(slot.gpu, not slot.profiles, list(slot.problems))
        for slot in slots
        if slot.problems or not slot.profiles
    ]


def _usage(session: Session, competition: Competition) -> list[Usage]:
    """The teams' slot hours, by phase and then the largest first."""
    seconds = func.sum(Evaluation.slot_seconds)
    rows = session.execute(
        select(Phase, Team.name, seconds)
        .select_from(Evaluation)
        .join(Submission)
        .join(Phase)
        .outerjoin(Team, (Team.id == Submission.team_id) & USES_SLOT_HOURS)
        .where(Phase.competition_id == competition.id, Evaluation.slot_seconds > 0)
        .group_by(Phase.id, Team.id)
        .order_by(Phase.position, seconds.desc())
    )
    return [
        Usage(phase.slug, team, total / 3600, phase.max_slot_hours if team else None)
        for phase, team, total in rows
    ]
