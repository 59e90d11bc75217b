"""The queue's fair order, which decides whose work a free slot takes next."""

from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    SQLColumnExpression,
    bindparam,
    case,
    func,
    or_,
    select,
)
from sqlalchemy.orm import Session

from competition.base.pin import serves
from competition.infrastructure.platform import Platform
from competition.queue.heartbeats import Fleet
from competition.queue.pinning import phases_ruled_out
from competition.queue.unsandboxed import HAS_TASK_CODE, IS_UNTRUSTED
from competition.tables import (
    Evaluation,
    EvaluationState,
    ModelRun,
    Priority,
    RunState,
    Submission,
    TaskRun,
    Team,
)
from competition.tables.base import inline
from ingestion_program.contract.profile import RuntimeProfile
from tasks_data.runtime.frameworks import Framework

_IS_OPEN = Evaluation.state.in_((inline(EvaluationState.QUEUED), inline(EvaluationState.RUNNING)))


def _next_position(task_run_id: SQLColumnExpression[int]) -> ColumnElement[Any]:
    """One index lookup for each task run. With EXISTS, PostgreSQL reads every pending model."""
    return (
        select(func.min(ModelRun.position))
        .where(ModelRun.task_run_id == task_run_id, ModelRun.state == inline(RunState.PENDING))
        .scalar_subquery()
    )


# Inside the CASE, so that the task runs of finished evaluations are never read.
_IS_DUE = case((_IS_OPEN, _next_position(TaskRun.id))).is_not(None) & _IS_OPEN
_IS_ACCEPTED = or_(
    *(
        (Submission.framework == each) & Submission.phase_id.not_in(bindparam(f"not_for_{each}"))
        for each in Framework
    )
)
_IS_SAFE_UNSANDBOXED = ~IS_UNTRUSTED & ~HAS_TASK_CODE
_TEAM_WORK = (
    select(TaskRun.id)
    .join(Evaluation)
    .join(Submission)
    .where(_IS_DUE, _IS_ACCEPTED, Evaluation.priority != Priority.BACKGROUND)
    .limit(1)
)


def next_task_run(platform: Platform, profiles: Collection[RuntimeProfile]) -> int | None:
    """The id of the task run (one evaluation on one task) that this slot is to serve next."""
    return _first_for_slot(platform, _next_task_run(platform.settings.sandbox == "none"), profiles)


def has_waiting_teams(platform: Platform, profiles: Collection[RuntimeProfile]) -> bool:
    """Whether work that this slot can take is waiting, other than baselines and re-runs."""
    is_unsandboxed = platform.settings.sandbox == "none"
    due = _TEAM_WORK.where(_IS_SAFE_UNSANDBOXED) if is_unsandboxed else _TEAM_WORK
    return _first_for_slot(platform, due, profiles) is not None


def _first_for_slot(
    platform: Platform, due: Select[*tuple[Any, ...]], profiles: Collection[RuntimeProfile]
) -> int | None:
    with platform.reading() as session:
        first: int | None = session.scalar(
            due, _acceptance_parameters(session, partial(serves, profiles))
        )
    return first


def place_in_queue(session: Session, fleet: Fleet, evaluation: Evaluation) -> int | None:
    """The evaluation's place, from 1, among the unstarted ones that compete for its slots.

    None while it waits for its team's earlier one, or no running worker can take it.
    """
    submission = evaluation.submission
    pinned = submission.phase.runtime.pin.profile(submission.framework)
    parameters = _acceptance_parameters(session, partial(fleet.share_slots, pinned))
    return session.scalar(_place(), {**parameters, "evaluation_id": evaluation.id})


def _acceptance_parameters(
    session: Session, accepts: Callable[[RuntimeProfile], bool]
) -> dict[str, list[int]]:
    """The parameters of `_IS_ACCEPTED`."""
    return {f"not_for_{each}": ids for each, ids in phases_ruled_out(session, accepts).items()}


def _in_order(condition: ColumnElement[bool]) -> tuple[Select[int, int], ColumnElement[int]]:
    """The open task runs that meet the condition, in order, and their evaluation's place.

    Trials come first, and baselines and re-runs last. Then comes the team that holds the fewest
    slots, then the one that has waited longest. If a team's last claim was for a trial, its next
    trial has no priority, so many trials delay nobody. An evaluation's slots spread over its tasks,
    which saves starting sandboxes.

    Leases are counted by lookups and a window. A join to their counts takes quadratic time when
    PostgreSQL's statistics are from an idle queue.
    """
    leases = select(func.count()).where(
        ModelRun.task_run_id == TaskRun.id, ModelRun.state == inline(RunState.LEASED)
    )
    is_running = Evaluation.state == inline(EvaluationState.RUNNING)
    is_another_trial = (Evaluation.priority == Priority.TRIAL) & Team.was_tried_last
    runs = (
        select(
            TaskRun.id,
            TaskRun.evaluation_id,
            Evaluation.priority,
            Submission.team_id,
            Team.served_at,
            case((is_another_trial, Priority.ENTRY.value), else_=Evaluation.priority).label("tier"),
            case((is_running, leases.scalar_subquery()), else_=0).label("slots"),
            condition.label("is_wanted"),
        )
        .select_from(TaskRun)
        .join(Evaluation)
        .join(Submission)
        .outerjoin(Team)
        .where(_IS_OPEN)
        .offset(inline(0))  # Or the lookup would be repeated for each use of its count.
        .subquery()
    )
    # A team's slots include those at work that this slot cannot take.
    of_team = func.sum(runs.c.slots).over(partition_by=runs.c.team_id)
    team_slots = case((runs.c.team_id.is_(None), 0), else_=of_team)
    run = select(runs, team_slots.label("team_slots")).subquery().c
    order = (run.tier, run.team_slots, run.served_at.nulls_first(), run.priority, run.evaluation_id)
    due = select(run.id, run.evaluation_id).where(run.is_wanted).order_by(*order, run.slots, run.id)
    return due, func.dense_rank().over(order_by=order).label("place")


@cache
def _next_task_run(is_unsandboxed: bool) -> Select[int]:
    """The first in the order that has a pending model.

    The OFFSET makes both databases sort first, and then look at models only until they find one.
    """
    allowed, _ = _in_order(_IS_ACCEPTED & _IS_SAFE_UNSANDBOXED if is_unsandboxed else _IS_ACCEPTED)
    in_order = allowed.offset(inline(0)).subquery()
    return select(in_order.c.id).where(_next_position(in_order.c.id).is_not(None)).limit(inline(1))


@cache
def _place() -> Select[int]:
    is_queued = Evaluation.state == EvaluationState.QUEUED
    unstarted, place = _in_order(_IS_ACCEPTED & is_queued & _IS_DUE)
    places = unstarted.add_columns(place).order_by(None).subquery()
    return select(places.c.place).filter_by(evaluation_id=bindparam("evaluation_id")).limit(1)
