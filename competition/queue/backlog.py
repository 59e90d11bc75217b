"""Counts the evaluations that have not started, in groups whose members can be treated alike."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, distinct, func, select
from sqlalchemy.orm import Session, aliased

from competition.tables import (
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Priority,
    RunState,
    Submission,
    TaskRun,
)
from tasks_data.runtime.frameworks import Framework

_SOURCE = aliased(Evaluation)
_KEYS = (
    Submission.phase_id,
    Submission.framework,
    Evaluation.kind,
    Evaluation.priority,
    _SOURCE.score.is_not(None),
    _SOURCE.outdated_at,
    _SOURCE.runtime_differs,
)
_GROUPED = (
    select(*_KEYS)
    .select_from(Evaluation)
    .join(Submission)
    .outerjoin(_SOURCE, _SOURCE.id == Evaluation.source_id)
)
_NOT_RUNNING = (EvaluationState.WAITING, EvaluationState.QUEUED, EvaluationState.SCORING)
_BY_STATE = (
    _GROUPED.add_columns(Evaluation.state, func.count())
    .where(Evaluation.state.in_(_NOT_RUNNING))
    .group_by(*_KEYS, Evaluation.state)
)
_IS_RERUN = (Evaluation.priority == Priority.BACKGROUND) & Evaluation.source_id.is_not(None)
_WAITING_RERUNS = (
    _GROUPED.add_columns(func.count())
    .where(_IS_RERUN, Evaluation.state == EvaluationState.WAITING)
    .group_by(*_KEYS)
)
_QUEUED_RERUNS = (
    _GROUPED.add_columns(func.count(), func.count(distinct(Evaluation.id)))
    .join(TaskRun, Evaluation.task_runs)
    .join(ModelRun, TaskRun.model_runs)
    .where(_IS_RERUN, Evaluation.state == EvaluationState.QUEUED)
    .where(ModelRun.state == RunState.PENDING)
    .group_by(*_KEYS)
)


class Group(NamedTuple):
    """The last three fields describe its members' sources, and so how many values they can reuse.

    That keeps re-runs that need no worker from waiting behind those that do.
    """

    phase_id: int
    framework: Framework
    kind: Kind
    priority: int
    has_score: bool
    outdated_at: datetime | None
    runtime_differs: bool | None

    def waiting(self) -> Select[*tuple[Any, ...]]:
        """The ids of its waiting evaluations, the oldest first."""
        return (
            _GROUPED.with_only_columns(Evaluation.id)
            .where(*(key == value for key, value in zip(_KEYS, self, strict=True)))
            .where(Evaluation.state == EvaluationState.WAITING)
            .order_by(Evaluation.id)
        )


def count_by_group(session: Session) -> dict[Group, Counter[EvaluationState]]:
    """How many evaluations of each group are waiting, queued and to be scored."""
    counts: dict[Group, Counter[EvaluationState]] = defaultdict(Counter)
    for *key, state, count in session.execute(_BY_STATE):
        counts[Group(*key)][state] = count
    return counts


def estimate_rerun_models(session: Session) -> dict[Group, int]:
    """How many models the waiting re-runs will need, going by those that are queued."""
    waiting = {Group(*key): count for *key, count in session.execute(_WAITING_RERUNS)}
    if not waiting:
        return {}
    return {
        Group(*key): waiting.get(Group(*key), 0) * models // evaluations
        for *key, models, evaluations in session.execute(_QUEUED_RERUNS)
    }
