"""Adds an evaluation's runs on a task, and copies the values that its source can give."""

import json
import random
from collections.abc import Sequence
from functools import cache

from sqlalchemy import Integer, bindparam, insert, select, text
from sqlalchemy.orm import Session

from competition.queue.pinning import lock_runtime
from competition.queue.values import IS_VALUE, RUNTIME_TEXT, profile_of
from competition.specs.manifest import Manifest
from competition.tables import Evaluation, Kind, ModelRun, RunState, TaskRun, TaskVersion

_EARLIER_RUN = (
    select(TaskRun)
    .join(TaskVersion)
    .where(TaskRun.evaluation_id == bindparam("source"), TaskVersion.task_id == bindparam("task"))
)
_VALUES = select(ModelRun.id, ModelRun.model, RUNTIME_TEXT).where(
    ModelRun.task_run_id == bindparam("earlier"), IS_VALUE
)
_COPIED = (
    *(ModelRun.model, ModelRun.position, ModelRun.state, ModelRun.verdict, ModelRun.value),
    *(ModelRun.seconds, ModelRun.peak_memory_bytes, ModelRun.worker, ModelRun.runtime),
)
_COPY_RUNS = insert(ModelRun).from_select(
    [ModelRun.task_run_id, *_COPIED],
    select(bindparam("task_run", type_=Integer), *_COPIED).where(
        ModelRun.id.in_(bindparam("runs"))
    ),
)
_INSERT = (
    "INSERT INTO model_runs (task_run_id, state, faults, model, position) "
    "SELECT :task_run_id, :state, 0, value, "
)
_BY_DIALECT = {
    "sqlite": text(_INSERT + "key FROM json_each(:models)"),
    "postgresql": text(
        _INSERT + "ordinality - 1 "
        "FROM json_array_elements_text(CAST(:models AS json)) WITH ORDINALITY"
    ),
}


def add_runs(session: Session, evaluation: Evaluation, version: TaskVersion) -> int:
    """Add the evaluation's runs on one task. Returns how many have no reusable result."""
    models = list(version.manifest["models"])
    if evaluation.kind is Kind.TRIAL:
        models = models[:1]
    # A submission that could count its runs would otherwise know each model's hyperparameters.
    random.SystemRandom().shuffle(models)
    task_run = TaskRun(evaluation_id=evaluation.id, task_version_id=version.id)
    session.add(task_run)
    session.flush()
    known = _inherit_outcomes(session, evaluation, task_run.id, version, models)
    if pending := [model for model in models if model not in known]:
        _add_pending_runs(session, task_run.id, pending)
    return len(pending)


def _inherit_outcomes(
    session: Session,
    evaluation: Evaluation,
    task_run_id: int,
    version: TaskVersion,
    models: list[str],
) -> set[str]:
    """Copy the source's results that hold on this version and pin. Returns their models."""
    of_task = {"source": evaluation.source_id, "task": version.task_id}
    earlier = session.scalar(_EARLIER_RUN, of_task) if evaluation.source_id else None
    if earlier is None:
        return set()
    submission = evaluation.submission
    covers = cache(lock_runtime(session, submission.phase_id).pin.covers)
    unchanged = set(models)
    if earlier.task_version_id != version.id:
        before = Manifest(**earlier.task_version.manifest)
        unchanged &= Manifest(**version.manifest).unchanged_models(before)
    execute = session.connection().execute
    valid = {
        key: model
        for key, model, record in execute(_VALUES, {"earlier": earlier.id}).all()
        if model in unchanged and covers(profile_of(submission.framework, record))
    }
    if valid:
        execute(_COPY_RUNS, {"task_run": task_run_id, "runs": list(valid)})
    return set(valid.values())


def _add_pending_runs(session: Session, task_run_id: int, models: Sequence[str]) -> None:
    """One statement is several times quicker than a row each. A model's position is its index."""
    connection = session.connection()
    connection.execute(
        _BY_DIALECT[connection.dialect.name],
        {"task_run_id": task_run_id, "state": RunState.PENDING.value, "models": json.dumps(models)},
    )
