"""Computes each task version's chance level and fitness: whether it can separate measures."""

import time
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import structlog
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.infrastructure.database import lock
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore, StoreError
from competition.specs.manifest import Manifest
from competition.statistics.evaluations import reference_of
from competition.statistics.vectors import pack, unpack
from competition.tables import Task, TaskFitness, TaskVersion
from scoring_program.chance import chance_of_average, shuffled_scores
from scoring_program.fitness import task_fitness
from scoring_program.task_problems import metric_problems
from tasks_data.base.errors import InputError
from tasks_data.base.temporary import temporary_folder
from tasks_data.storage.shards import read_examples

log = structlog.get_logger()

_HAS_FITNESS = exists().where(TaskFitness.task_version_id == TaskVersion.id)


def compute_missing_fitness(platform: Platform, seconds: float) -> None:
    """Work for about `seconds`. A task whose files cannot be read is retried next time."""
    deadline = time.monotonic() + seconds
    with platform.reading() as session:
        new = select(TaskVersion.id).where(~_HAS_FITNESS).order_by(TaskVersion.id.desc())
        version_ids = session.scalars(new).all()
    for version_id in version_ids:
        try:
            _compute_fitness(platform, version_id)
        except (StoreError, InputError) as error:
            log.warning(
                "the fitness of a task cannot be computed", version=version_id, error=str(error)
            )
        if time.monotonic() > deadline:
            return


def chance_levels(session: Session, version_ids: Collection[int]) -> dict[int, float | None]:
    """The chance levels by task version, for those whose fitness has been computed."""
    levels = select(TaskFitness.task_version_id, TaskFitness.chance_95)
    found = session.execute(levels.where(TaskFitness.task_version_id.in_(version_ids)))
    return {row.task_version_id: row.chance_95 for row in found}


def chance_of_tasks(session: Session, version_ids: Collection[int]) -> float | None:
    """The chance level of the average over these task versions, or None if one lacks its own."""
    rows = session.execute(
        select(Task.name, TaskFitness.shuffled)
        .select_from(TaskFitness)
        .join(TaskVersion)
        .join(Task)
        .where(TaskVersion.id.in_(version_ids))
    )
    shuffled = {name: unpack(stored) for name, stored in rows if stored}
    is_complete = shuffled and len(shuffled) == len(version_ids)
    return chance_of_average(shuffled).chance_95 if is_complete else None


def _compute_fitness(platform: Platform, version_id: int) -> None:
    with platform.reading() as session:
        if (version := session.get(TaskVersion, version_id)) is None:
            return
        reference, manifest = reference_of(platform.store, version), Manifest(**version.manifest)
    test_examples = sum(_count_examples(platform.store, shard) for shard in manifest.test_shards)
    shuffled = None if metric_problems(reference) else shuffled_scores(reference)
    fitness = task_fitness(reference, test_examples, shuffled)
    with platform.writing() as session:
        lock(session, TaskVersion, version_id)
        if session.scalar(select(TaskVersion.id).filter_by(id=version_id).where(~_HAS_FITNESS)):
            session.add(
                TaskFitness(
                    task_version_id=version_id,
                    chance_95=fitness.chance_95,
                    report=asdict(fitness),
                    shuffled=None if shuffled is None else pack(shuffled),
                )
            )


def _count_examples(store: FileStore, digest: str) -> int:
    with temporary_folder() as folder:
        shard = Path(folder, "shard")
        store.fetch(digest, shard)
        return sum(1 for _ in read_examples([shard]))
