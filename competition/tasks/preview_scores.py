"""Scores stored values on new reference data, for the preview of a change.

Where there are more than a request should compute, the site does it in the background and stores
them. A task run's values never change once it has them all, so a stored score is never stale.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import structlog
from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from competition.infrastructure.database import insert_if_absent
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore, LostFile
from competition.specs.manifest import Manifest
from competition.statistics.ranking import IS_OFFICIAL_SCORE
from competition.tables import (
    ChangeState,
    Evaluation,
    ModelRun,
    PreviewScore,
    TaskChange,
    TaskRun,
    TaskVersion,
)
from competition.tables.base import among
from competition.tasks.changes import revision_of
from competition.tasks.rescoring import unchanged_models
from competition.tasks.versions import contents_after
from scoring_program.scores import score_submission
from tasks_data.base.errors import InputError
from tasks_data.reference import parse_reference

BATCH = 200
"""How many scores on one task a request, or one step in the background, computes."""

log = structlog.get_logger()


def has_same_answers(version: TaskVersion, content: Manifest) -> bool:
    """Whether scores on this version are those that the same values get on the content."""
    return bool(version.manifest["reference"] == content.reference)


def stored_scores(session: Session, content: Manifest) -> dict[int, float]:
    """The scores on a task's new content that have been computed so far, by task run."""
    found = select(PreviewScore.task_run_id, PreviewScore.score)
    return dict(session.connection().execute(found.filter_by(reference=content.reference)).all())


def compute_scores(
    session: Session, store: FileStore, name: str, content: Manifest, run_ids: Collection[int]
) -> dict[int, float]:
    """Score task runs that have a value for every model of the content."""
    if not run_ids:
        return {}
    reference = parse_reference(store.read(content.reference), name)
    values: dict[int, dict[str, float | None]] = defaultdict(dict)
    stored = select(ModelRun.task_run_id, ModelRun.model, ModelRun.value)
    for key, model, value in session.execute(stored.where(among(ModelRun.task_run_id, run_ids))):
        if model in content.models:
            values[key][model] = value
    return {k: score_submission({name: reference}, {name: values[k]}).average for k in run_ids}


def advance_previews(platform: Platform) -> bool:
    """Store one batch of the scores that previews lack. False if they lack none."""
    with platform.reading() as session:
        ready = select(TaskChange).filter_by(state=ChangeState.READY)
        changes = session.scalars(ready.order_by(TaskChange.id.desc())).all()
        is_unused = not changes and session.scalar(select(PreviewScore.id).limit(1))
        rows = _first_batch(session, platform.store, changes)
    if rows or is_unused:
        with platform.writing() as session:
            if is_unused:
                session.execute(delete(PreviewScore))
            for row in rows:  # Another of the site's hosts may have stored it.
                insert_if_absent(session, PreviewScore, **row)
    return bool(rows)


def _first_batch(
    session: Session, store: FileStore, changes: Iterable[TaskChange]
) -> list[dict[str, object]]:
    """A change whose scores cannot be computed holds up no other."""
    for change in changes:
        try:
            if rows := _next_batch(session, store, change):
                return rows
        except (LostFile, InputError) as error:
            log.warning("a preview cannot be computed", change=change.id, error=str(error))
    return []


def _next_batch(session: Session, store: FileStore, change: TaskChange) -> list[dict[str, object]]:
    if change.phase is None:
        return []
    contents = contents_after(change.phase, revision_of(change))
    for task in change.phase.tasks:
        if versions := [each.id for each in task.versions if _needs_scoring(each, contents)]:
            content = contents[task.name]
            is_stored = exists().where(
                PreviewScore.reference == content.reference, PreviewScore.task_run_id == TaskRun.id
            )
            lacking = (
                select(TaskRun.id)
                .join(Evaluation)
                .where(TaskRun.task_version_id.in_(versions), ~is_stored)
                .where(IS_OFFICIAL_SCORE)
            )
            run_ids = session.scalars(lacking.limit(BATCH)).all()
            if scores := compute_scores(session, store, task.name, content, run_ids):
                return [
                    {"reference": content.reference, "task_run_id": key, "score": score}
                    for key, score in scores.items()
                ]
    return []


def _needs_scoring(version: TaskVersion, contents: Mapping[str, Manifest]) -> bool:
    """Whether its values are all that the task's new content needs, but get other scores."""
    content = contents.get(version.task.name)
    if content is None or has_same_answers(version, content):
        return False
    return unchanged_models(version, contents) == content.models.keys()
