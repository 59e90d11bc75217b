"""Computes an evaluation's score and standard error, outside any sandbox and any lock."""

from datetime import timedelta

import structlog
from sqlalchemy import select

from competition.infrastructure.database import database_now, lock
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import StoreError
from competition.queue.pinning import is_off_pin, settle_pin
from competition.queue.scheduling import BATCH
from competition.queue.stages import finish, restart
from competition.statistics.evaluations import Assessment, assess
from competition.statistics.ladder import update_ladder
from competition.tables import Evaluation, EvaluationState
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import InputError

STORE_OUTAGE_TIMEOUT = timedelta(hours=1)


def score_ready(platform: Platform) -> None:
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
    """Score an evaluation that has all its values. If two processes do, the first stores it."""
    assessment: Assessment | None = None
    with platform.reading() as session:
        submission_id = session.get_one(Evaluation, evaluation_id).submission_id
    log = structlog.get_logger(submission=submission_id, evaluation=evaluation_id)
    try:
        with platform.reading() as session:
            assessment = assess(session, platform.store, evaluation_id)
    except StoreError as error:
        log.warning("the reference data is unreadable", error=str(error))
        if _should_retry(platform, evaluation_id):
            return
    except InputError as error:
        log.error("scoring failed", error=str(error))
    with platform.writing() as session:
        evaluation = lock(session, Evaluation, evaluation_id)
        if evaluation.state is not EvaluationState.SCORING:
            return
        if is_off_pin(session, evaluation):  # It began before the site had pins.
            evaluation.runtime_differs = True
            restart(session, evaluation)
            return
        if assessment:
            settle_pin(session, evaluation.submission)
            evaluation.runtime_differs = False
            assessment.store_scores(evaluation)
            assessment.store_statistics(evaluation)
        finish(session, evaluation, Verdict.OK if assessment else Verdict.PLATFORM_FAULT)
        submission = evaluation.submission
        keeps_steps = submission.phase.keeps_steps
    if assessment and keeps_steps:
        update_ladder(platform, submission.phase_id, of=submission)


def _should_retry(platform: Platform, evaluation_id: int) -> bool:
    """Note that the store failed, and say whether a later sweep should try again.

    The values may have taken hours, so they are kept for `STORE_OUTAGE_TIMEOUT`.
    """
    with platform.writing() as session:
        evaluation, now = lock(session, Evaluation, evaluation_id), database_now(session)
        evaluation.unscorable_since = evaluation.unscorable_since or now
        return now - evaluation.unscorable_since < STORE_OUTAGE_TIMEOUT
