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
    return session.scalar(_PLACE, {**parameters, "evaluation_id": evaluation.id})


def _acceptance_parameters(
    session: Session, accepts: Callable[[RuntimeProfile], bool]
) -> dict[str, list[int]]:
    """The parameters of `_IS_ACCEPTED`."""
    return {f"not_for_{each}": ids for each, ids in phases_ruled_out(session, accepts).items()}


def _open_task_runs() -> tuple[Select[int, int], ColumnElement[int]]:
    """The open evaluations' task runs, in the queue's order, and their evaluation's place.

    Trials come first, and baselines and re-runs last. Then comes the team that holds the fewest
    slots, then the one that has waited longest. If a team's last claim was for a trial, its next
    trial has no priority, so many trials delay nobody. An evaluation's slots spread over its tasks,
    which saves starting sandboxes.
    """
    by_task_run = (
        select(ModelRun.task_run_id, func.count().label("slots"))
        .where(ModelRun.state == inline(RunState.LEASED))
        .group_by(ModelRun.task_run_id)
        .cte()
    )
    by_team = (
        select(Submission.team_id, func.sum(by_task_run.c.slots).label("slots"))
        .select_from(by_task_run)
        .join(TaskRun)
        .join(Evaluation)
        .join(Submission)
        .group_by(Submission.team_id)
        .subquery()
    )
    is_another_trial = (Evaluation.priority == Priority.TRIAL) & Team.was_tried_last
    order = (
        case((is_another_trial, Priority.ENTRY.value), else_=Evaluation.priority),
        func.coalesce(by_team.c.slots, 0),
        Team.served_at.nulls_first(),
        Evaluation.priority,
        Evaluation.id,
    )
    due = (
        select(TaskRun.id, TaskRun.evaluation_id)
        .join(Evaluation)
        .join(Submission)
        .outerjoin(Team)
        .outerjoin(by_team, by_team.c.team_id == Team.id)
        .outerjoin(by_task_run, by_task_run.c.task_run_id == TaskRun.id)
        .where(_IS_OPEN, _IS_ACCEPTED)
        .order_by(*order, func.coalesce(by_task_run.c.slots, 0), TaskRun.id)
    )
    return due, func.dense_rank().over(order_by=order).label("place")


@cache
def _next_task_run(is_unsandboxed: bool) -> Select[int]:
    """The first in the order that has a pending model.

    The OFFSET makes both databases sort first, and then look at models only until they find one.
    """
    allowed = _IN_ORDER.where(_IS_SAFE_UNSANDBOXED) if is_unsandboxed else _IN_ORDER
    in_order = allowed.offset(inline(0)).subquery()
    return select(in_order.c.id).where(_next_position(in_order.c.id).is_not(None)).limit(inline(1))


_IN_ORDER, _ITS_PLACE = _open_task_runs()
_UNSTARTED = (
    _IN_ORDER.where(_IS_DUE, Evaluation.state == EvaluationState.QUEUED)
    .add_columns(_ITS_PLACE)
    .order_by(None)
    .subquery()
)
_PLACE = select(_UNSTARTED.c.place).filter_by(evaluation_id=bindparam("evaluation_id")).limit(1)
