"""Turns an evaluation's values into its score, outside any sandbox and any lock."""

from datetime import timedelta

import structlog
from sqlalchemy import select

from competition.database import database_now, lock
from competition.platform import Platform
from competition.queue.release import BATCH
from competition.queue.stages import finish
from competition.store import StoreError
from competition.tables import Evaluation, EvaluationState
from ingestion_program.verdicts import Verdict
from scoring_program.scores import Scores, score_submission
from tasks_data.errors import InputError
from tasks_data.reference import parse_reference

STORE_PATIENCE = timedelta(hours=1)

log = structlog.get_logger()


def score_complete(platform: Platform) -> None:
    """Score a batch of the evaluations whose values are all in."""
    with platform.reading() as session:
        unscored = select(Evaluation.id).filter_by(state=EvaluationState.SCORING)
        evaluation_ids = session.scalars(
            unscored.order_by(Evaluation.unscorable_since.nulls_first(), Evaluation.priority).limit(
                BATCH
            )
        ).all()
    for evaluation_id in evaluation_ids:
        score_evaluation(platform, evaluation_id)


def score_evaluation(platform: Platform, evaluation_id: int) -> None:
    """Two processes may both compute a score; the first stores it."""
    try:
        scores = _compute(platform, evaluation_id)
    except StoreError as error:
        log.warning("the reference data is unreadable", evaluation=evaluation_id, error=str(error))
        if _may_wait(platform, evaluation_id):
            return
        scores = None
    except InputError as error:
        log.error("scoring failed", evaluation=evaluation_id, error=str(error))
        scores = None
    with platform.writing() as session:
        evaluation = lock(session, Evaluation, evaluation_id)
        if evaluation.state is not EvaluationState.SCORING:
            return
        if scores:
            evaluation.score = scores.average
            for task_run in evaluation.task_runs:
                task_run.score = scores.tasks[task_run.task_version.task.name]
        finish(session, evaluation, Verdict.OK if scores else Verdict.PLATFORM_FAULT)


def _may_wait(platform: Platform, evaluation_id: int) -> bool:
    """The values took hours and the store may come back, so sweeps try again for a while."""
    with platform.writing() as session:
        evaluation, now = lock(session, Evaluation, evaluation_id), database_now(session)
        evaluation.unscorable_since = evaluation.unscorable_since or now
        return now - evaluation.unscorable_since < STORE_PATIENCE


def _compute(platform: Platform, evaluation_id: int) -> Scores:
    references, values = {}, {}
    with platform.reading() as session:
        for task_run in session.get_one(Evaluation, evaluation_id).task_runs:
            version = task_run.task_version
            name = version.task.name
            answers = platform.store.read(version.manifest["reference"])
            references[name] = parse_reference(answers, name)
            values[name] = {
                run.model: run.value for run in task_run.model_runs if run.value is not None
            }
    return score_submission(references, values)
