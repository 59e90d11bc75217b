"""An evaluation's score with its errors and diagnostics."""

import random
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import lru_cache

import numpy as np
import structlog
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now, lock
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore, StoreError
from competition.statistics.vectors import pack, unpack
from competition.tables import Evaluation, ModelRun, Submission, TaskRun, TaskVersion
from scoring_program.comparison import Estimate
from scoring_program.diagnostics import Diagnostics, diagnose
from scoring_program.jackknife import influence
from scoring_program.scores import Scores, score_submission
from tasks_data.base.errors import InputError
from tasks_data.reference import Reference, parse_reference

_RETRY_AFTER = timedelta(minutes=10)
_CANDIDATES = 200

log = structlog.get_logger()


@dataclass(frozen=True)
class Assessment:
    """By the task's name."""

    scores: Scores
    estimate: Estimate
    diagnostics: dict[str, Diagnostics]

    def store_scores(self, evaluation: Evaluation) -> None:
        evaluation.score = self.scores.average
        for task_run in evaluation.task_runs:
            task_run.score = self.scores.tasks[task_run.task_version.task.name]

    def store_statistics(self, evaluation: Evaluation) -> None:
        evaluation.standard_error = self.estimate.standard_error
        for task_run in evaluation.task_runs:
            name = task_run.task_version.task.name
            task_run.standard_error = float(np.linalg.norm(self.estimate.influence[name]))
            task_run.influence = pack(self.estimate.influence[name])
            task_run.diagnostics = asdict(self.diagnostics[name])


def assess(platform: Platform, evaluation_id: int) -> Assessment:
    """From the stored values. Takes no lock."""
    references, values = {}, {}
    with platform.reading() as session:
        for task_run in session.get_one(Evaluation, evaluation_id).task_runs:
            name = task_run.task_version.task.name
            references[name] = reference_of(platform.store, task_run.task_version)
            stored = select(ModelRun.model, ModelRun.value).filter_by(task_run_id=task_run.id)
            values[name] = {m: value for m, value in session.execute(stored) if value is not None}
    return assess_values(references, values)


def assess_values(
    references: Mapping[str, Reference], values: Mapping[str, Mapping[str, float]]
) -> Assessment:
    scores = score_submission(references, values)
    influences, diagnostics = {}, {}
    for name, reference in references.items():
        in_order = [values[name][model] for model in reference.models]
        influences[name] = influence(reference, in_order)
        diagnostics[name] = diagnose(reference, in_order)
    return Assessment(scores, Estimate(scores.average, influences), diagnostics)


def reference_of(store: FileStore, version: TaskVersion) -> Reference:
    return _parsed(store.read(version.manifest["reference"]), version.task.name)


_parsed = lru_cache(maxsize=32)(parse_reference)


def estimates_of(session: Session, evaluation_ids: Collection[int]) -> dict[int, Estimate]:
    """Of those that have their statistics. They are paired on the same version of a task."""
    scores: dict[int, float] = {}
    influences: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for evaluation_id, score, version_id, stored in session.execute(
        select(Evaluation.id, Evaluation.score, TaskRun.task_version_id, TaskRun.influence)
        .join(TaskRun)
        .where(Evaluation.id.in_(evaluation_ids))
    ):
        if score is not None and stored:
            scores[evaluation_id], influences[evaluation_id][version_id] = score, unpack(stored)
    return {key: Estimate(score, influences[key]) for key, score in scores.items()}


def assess_earlier_scores(platform: Platform, seconds: float) -> None:
    """For about so long, give statistics to scores from a release that stored none."""
    deadline = time.monotonic() + seconds
    with platform.reading() as session:
        evaluation_ids = _lacking_statistics(session)
    random.shuffle(evaluation_ids)  # So that several workers share the work.
    for evaluation_id in evaluation_ids:
        try:
            assessment = assess(platform, evaluation_id)
        except (StoreError, InputError) as error:
            log.warning("no statistics yet", evaluation=evaluation_id, error=str(error))
            assessment = None
        with platform.writing() as session:
            evaluation = lock(session, Evaluation, evaluation_id)
            if assessment:
                assessment.store_statistics(evaluation)
            else:
                evaluation.unscorable_since = database_now(session)
        if time.monotonic() > deadline:
            return


def _lacking_statistics(session: Session) -> list[int]:
    """Each team's best comes first, as the leaderboard waits for those."""
    has_score = Evaluation.is_official & Evaluation.score.is_not(None)
    is_due = Evaluation.standard_error.is_(None) & or_(
        Evaluation.unscorable_since.is_(None),
        Evaluation.unscorable_since < database_now(session) - _RETRY_AFTER,
    )
    if not session.scalar(select(Evaluation.id).where(has_score, is_due).limit(1)):
        return []
    place = func.row_number().over(
        partition_by=(Submission.phase_id, Submission.team_id), order_by=Evaluation.score.desc()
    )
    scored = (
        select(Evaluation.id, is_due.label("is_due"), place.label("place"))
        .join(Submission)
        .where(has_score)
        .subquery()
    )
    due = select(scored.c.id).where(scored.c.is_due).order_by(scored.c.place).limit(_CANDIDATES)
    return list(session.scalars(due))
