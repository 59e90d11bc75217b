"""The fair order: whose work a free slot takes up."""

from sqlalchemy import exists, func, select

from competition.platform import Platform
from competition.tables import (
    Evaluation,
    EvaluationState,
    ModelRun,
    RunState,
    Submission,
    TaskRun,
    Team,
)


def most_due(platform: Platform) -> int | None:
    """The id of the task run (one evaluation on one task) to serve next, if any has a model left.

    Trials come first and baselines last. Then comes the team that holds the fewest slots, then the
    longest unserved. An evaluation's slots spread over its tasks, which saves starting sandboxes.
    """
    leases = (
        select(ModelRun.task_run_id, Submission.team_id)
        .select_from(ModelRun)
        .join(TaskRun)
        .join(Evaluation)
        .join(Submission)
        .where(ModelRun.state == RunState.LEASED)
        .cte()
    )
    slots = select(func.count()).select_from(leases)
    query = (
        select(TaskRun.id)
        .join(Evaluation)
        .join(Submission)
        .outerjoin(Team)
        .where(
            Evaluation.state.in_((EvaluationState.QUEUED, EvaluationState.RUNNING)),
            exists().where(ModelRun.task_run_id == TaskRun.id, ModelRun.state == RunState.PENDING),
        )
        .order_by(
            Evaluation.priority,
            slots.where(leases.c.team_id == Team.id).scalar_subquery(),
            Team.served_at.nulls_first(),
            Evaluation.id,
            slots.where(leases.c.task_run_id == TaskRun.id).scalar_subquery(),
            TaskRun.id,
        )
        .limit(1)
    )
    with platform.reading() as session:
        return session.scalar(query)
