"""Computes an evaluation's score and standard error, outside any sandbox and any lock."""

from datetime import timedelta

import structlog
from sqlalchemy import select

from competition.infrastructure.database import database_now, lock
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import StoreError
from competition.queue.bulk import restart
from competition.queue.pinning import settle_pin
from competition.queue.scheduling import BATCH
from competition.queue.stages import finish
from competition.queue.values import count_from_runs, format_counts
from competition.statistics.evaluations import Assessment, assess
from competition.statistics.ladder import update_ladder
from competition.tables import Evaluation, EvaluationState
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import InputError

STORE_OUTAGE_TIMEOUT = timedelta(hours=1)


def score_ready(platform: Platform) -> int:
    """Score a batch of the evaluations whose values are all in. Returns how many ended."""
    with platform.reading() as session:
        unscored = select(Evaluation.id).filter_by(state=EvaluationState.SCORING)
        evaluation_ids = session.scalars(
            unscored.order_by(Evaluation.unscorable_since.nulls_first(), Evaluation.priority).limit(
                BATCH
            )
        ).all()
    return sum(score_evaluation(platform, evaluation_id) for evaluation_id in evaluation_ids)


def score_evaluation(platform: Platform, evaluation_id: int) -> bool:
    """Score an evaluation that has all its values. If two processes do, the first stores it.

    False if it has to be tried again later.
    """
    assessment: Assessment | None = None
    with platform.reading() as session:
        evaluation = session.get_one(Evaluation, evaluation_id)
        if evaluation.state is not EvaluationState.SCORING:
            return True
        counts = count_from_runs(session, [evaluation_id])[evaluation_id]
    log = structlog.get_logger(submission=evaluation.submission_id, evaluation=evaluation_id)
    try:
        with platform.reading() as session:
            assessment = assess(session, platform.store, evaluation_id)
    except StoreError as error:
        log.warning("the reference data is unreadable", error=str(error))
        if _should_retry(platform, evaluation_id):
            return False
    except InputError as error:
        log.error("scoring failed", error=str(error))
    with platform.writing() as session:
        evaluation = lock(session, Evaluation, evaluation_id)
        if evaluation.state is not EvaluationState.SCORING:
            return True
        phase = evaluation.submission.phase
        if not all(map(phase.runtime.pin.matches, counts)):  # It began before the site had pins.
            evaluation.runtime_differs = True
            restart(session, phase, {evaluation_id: evaluation_id})
            return True
        if assessment:
            settle_pin(session, evaluation.submission)
            evaluation.runtime_differs, evaluation.runtimes = False, format_counts(counts)
            assessment.store_scores(evaluation)
            assessment.store_statistics(evaluation)
        finish(session, evaluation, Verdict.OK if assessment else Verdict.PLATFORM_FAULT)
        submission, keeps_steps = evaluation.submission, phase.keeps_steps
    if assessment and keeps_steps:
        update_ladder(platform, submission.phase_id, of=submission)
    return True


def _should_retry(platform: Platform, evaluation_id: int) -> bool:
    """Note that the store failed, and say whether a later sweep should try again.

    The values may have taken hours, so they are kept for `STORE_OUTAGE_TIMEOUT`.
    """
    with platform.writing() as session:
        evaluation, now = lock(session, Evaluation, evaluation_id), database_now(session)
        evaluation.unscorable_since = evaluation.unscorable_since or now
        return now - evaluation.unscorable_since < STORE_OUTAGE_TIMEOUT
