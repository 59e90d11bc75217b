"""Adds a task run's models in one statement, which is several times quicker than a row each."""

import json
from collections.abc import Sequence

from sqlalchemy import text
from sqlalchemy.orm import Session

from competition.tables import RunState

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


def add_pending_runs(session: Session, task_run_id: int, models: Sequence[str]) -> None:
    """A model's position is its index in `models`."""
    connection = session.connection()
    connection.execute(
        _BY_DIALECT[connection.dialect.name],
        {"task_run_id": task_run_id, "state": RunState.PENDING.value, "models": json.dumps(models)},
    )
