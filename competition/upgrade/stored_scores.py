"""Adds standard errors, diagnostics and runtimes to the scores that were stored without them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Engine, select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import begin_writing, lock
from competition.infrastructure.store import FileStore
from competition.queue.values import count_from_runs, format_counts
from competition.statistics.evaluations import assess
from competition.tables import Evaluation, TaskRun

_LACKS_STATISTICS = (
    Evaluation.is_official & Evaluation.score.is_not(None) & Evaluation.standard_error.is_(None)
)


_LACKING_RUNTIMES = (
    select(Evaluation.id)
    .where(Evaluation.score.is_not(None), Evaluation.runtimes.is_(None))
    .limit(500)
)


def runtime_upgrades(engine: Engine) -> dict[str, Callable[[], None]]:
    with Session(engine) as session:
        is_due = session.scalar(_LACKING_RUNTIMES)
    return {"the runtimes of scores": partial(_add_runtimes, engine)} if is_due else {}


def _add_runtimes(engine: Engine) -> None:
    with Session(engine) as session:
        while evaluation_ids := session.scalars(_LACKING_RUNTIMES).all():
            counts = count_from_runs(session, evaluation_ids)
            rows = [{"id": key, "runtimes": format_counts(counts[key])} for key in sorted(counts)]
            begin_writing(session.connection())
            session.execute(update(Evaluation), rows)
            session.commit()


def score_upgrades(engine: Engine, store: FileStore) -> dict[str, Callable[[], None]]:
    """The work that is left, by a name for the log.

    Scores on the same task versions are one item, so unusable reference data fails only once.
    """
    versions, groups = defaultdict(list), defaultdict(list)
    with Session(engine) as session:
        for evaluation_id, version_id in session.execute(
            select(TaskRun.evaluation_id, TaskRun.task_version_id).where(
                TaskRun.evaluation_id.in_(select(Evaluation.id).where(_LACKS_STATISTICS))
            )
        ):
            versions[evaluation_id].append(version_id)
    for evaluation_id, its_versions in versions.items():
        groups[f"scores on task versions {sorted(its_versions)}"].append(evaluation_id)
    return {name: partial(_add_statistics, engine, store, ids) for name, ids in groups.items()}


def _add_statistics(engine: Engine, store: FileStore, evaluation_ids: Sequence[int]) -> None:
    """The scores themselves stay as they were stored."""
    for evaluation_id in evaluation_ids:
        with Session(engine) as session:
            if session.get_one(Evaluation, evaluation_id).standard_error is not None:
                continue  # Another process has done it.
            assessment = assess(session, store, evaluation_id)
        with Session(engine) as session, session.begin():
            begin_writing(session.connection())
            assessment.store_statistics(lock(session, Evaluation, evaluation_id))
