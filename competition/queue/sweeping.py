"""The periodic sweep, which finishes any step that a dead process left undone."""

from sqlalchemy import select

from competition.infrastructure import broker
from competition.infrastructure.database import database_now, lock
from competition.infrastructure.platform import Platform
from competition.queue.outcomes import end_lease
from competition.queue.pinning import clear_unused_pins
from competition.queue.scheduling import schedule_ready
from competition.queue.scoring import score_ready
from competition.statistics.publication import publish_due_revisions
from competition.statistics.refreshing import refresh_statistics
from competition.tables import Evaluation, ModelRun, RunState, TaskRun
from ingestion_program.contract.verdicts import Outcome, Verdict


def sweep(platform: Platform) -> None:
    """Advance the unfinished evaluations, and bring the statistics up to date."""
    _end_expired_leases(platform)
    score_ready(platform)
    schedule_ready(platform)
    publish_due_revisions(platform)
    clear_unused_pins(platform)
    broker.prune(platform.celery)
    refresh_statistics(platform)


def _end_expired_leases(platform: Platform) -> None:
    with platform.reading() as session:
        has_expired = (ModelRun.state == RunState.LEASED) & (
            ModelRun.lease_expires_at < database_now(session)
        )
        expired = session.execute(
            select(ModelRun.id, TaskRun.evaluation_id).join(TaskRun).where(has_expired)
        ).all()
    for run_id, evaluation_id in expired:
        with platform.writing() as session:
            lock(session, Evaluation, evaluation_id)
            # Its slot may have renewed or ended it since.
            still = select(ModelRun).where(ModelRun.id == run_id, has_expired).with_for_update()
            if run := session.scalar(still):
                error = f"The worker {run.worker} stopped renewing its lease."
                outcome = Outcome(Verdict.PLATFORM_FAULT, error=error)
                end_lease(session, run_id, run.lease_token or "", outcome, {})
