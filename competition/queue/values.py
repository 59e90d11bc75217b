"""Counts an evaluation's values by the runtime that computed them.

A score keeps these counts in `Evaluation.runtimes`, so that a change to a whole phase need not read
every model's run.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Text, cast, func, select
from sqlalchemy.orm import Session

from competition.tables import (
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    RunState,
    Submission,
    TaskRun,
)
from competition.tables.base import among
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

Counts = Mapping[RuntimeProfile, int]

IS_VALUE = (ModelRun.state == RunState.DONE) & (ModelRun.verdict == Verdict.OK)
"""It names the state, which has an index."""
RUNTIME_TEXT = cast(ModelRun.runtime, Text)

_STORED_COUNTS = TypeAdapter(list[tuple[RuntimeProfile, int]])


def count_values(session: Session, *conditions: ColumnElement[bool]) -> dict[int, Counts]:
    """The counts of the scored evaluations that meet the conditions, by id."""
    rows = session.execute(
        select(Evaluation.id, Evaluation.runtimes)
        .join(Submission)
        .where(Evaluation.kind == Kind.SCORED, Evaluation.state != EvaluationState.WAITING)
        .where(*conditions)
    ).all()
    counts: dict[int, Counts] = defaultdict(dict)
    counts.update((key, parse_counts(stored)) for key, stored in rows if stored)
    counts.update(count_from_runs(session, [key for key, stored in rows if not stored]))
    return counts


def count_from_runs(session: Session, evaluation_ids: Collection[int]) -> dict[int, Counts]:
    counts: dict[int, Counter[RuntimeProfile]] = defaultdict(Counter)
    for key, framework, record, count in session.execute(
        select(Evaluation.id, Submission.framework, RUNTIME_TEXT, func.count())
        .select_from(Evaluation)
        .join(Submission)
        .join(TaskRun)
        .join(ModelRun)
        .where(of_task_runs(among(TaskRun.evaluation_id, evaluation_ids)), IS_VALUE)
        .group_by(Evaluation.id, Submission.framework, RUNTIME_TEXT)
    ):
        counts[key][profile_of(framework, record)] += count
    return {key: counts[key] for key in evaluation_ids}


def of_task_runs(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """The model runs of some task runs. With a plain join, SQLite would read all in that state."""
    return ModelRun.task_run_id.in_(select(TaskRun.id).where(*conditions).correlate(None))


@lru_cache(maxsize=256)
def profile_of(framework: Framework, record: str | None) -> RuntimeProfile:
    """The profile in a model run's `RUNTIME_TEXT`."""
    return RuntimeProfile.from_record(framework, json.loads(record or "null") or {})


def format_counts(counts: Counts) -> str:
    return _STORED_COUNTS.dump_json(list(counts.items())).decode()


@lru_cache(maxsize=256)
def parse_counts(stored: str) -> Counts:
    return dict(_STORED_COUNTS.validate_json(stored))
