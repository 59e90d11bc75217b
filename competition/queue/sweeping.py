"""Picks up whatever a dead process or a lost message left lying."""

from sqlalchemy import func, select

from competition import broker
from competition.database import database_now, lock
from competition.platform import Platform
from competition.queue.checks import count_due_checks
from competition.queue.leases import settle
from competition.queue.release import release_ready
from competition.queue.scoring import score_complete
from competition.statistics.refreshing import refresh_statistics
from competition.tables import Evaluation, ModelRun, RunState, TaskRun
from ingestion_program.verdicts import Outcome, Verdict


def sweep(platform: Platform, idle_slots: int = 0) -> int:
    """Advance the unfinished evaluations, and return how many models and checks wait for a slot.

    Rings once for each of the caller's idle slots that has something to do.
    """
    _free_lapsed_leases(platform)
    score_complete(platform)
    release_ready(platform)
    with platform.reading() as session:
        pending = select(func.count()).where(ModelRun.state == RunState.PENDING)
        waiting = session.execute(pending).scalar_one() + count_due_checks(session)
    if waiting and idle_slots:
        platform.doorbell.ring(min(waiting, idle_slots))
    broker.prune(platform.celery)
    refresh_statistics(platform)
    return waiting


def _free_lapsed_leases(platform: Platform) -> None:
    with platform.reading() as session:
        has_lapsed = (ModelRun.state == RunState.LEASED) & (
            ModelRun.lease_expires_at < database_now(session)
        )
        lapsed = session.execute(
            select(ModelRun.id, TaskRun.evaluation_id).join(TaskRun).where(has_lapsed)
        ).all()
    for run_id, evaluation_id in lapsed:
        with platform.writing() as session:
            evaluation = lock(session, Evaluation, evaluation_id)
            # Its slot may have renewed or settled it since.
            still = select(ModelRun).where(ModelRun.id == run_id, has_lapsed).with_for_update()
            if run := session.scalar(still):
                error = f"The worker {run.worker} stopped renewing its lease."
                settle(session, evaluation, run, Outcome(Verdict.PLATFORM_FAULT, error=error), {})
