"""Takes waiting evaluations as far as they go without a worker, one batch at a time."""

from sqlalchemy import select

from competition.infrastructure.platform import Platform
from competition.queue.scheduling import BATCH, schedule_ready
from competition.queue.scoring import score_ready
from competition.statistics.publication import publish_due_revisions
from competition.tables import Evaluation, EvaluationState


def rescore(platform: Platform) -> None:
    """Start what waits and score what needs no worker, unless that is more than one batch.

    Then it is left to the background, so that no request grows with the site.
    """
    with platform.reading() as session:
        waiting = select(Evaluation.id).filter_by(state=EvaluationState.WAITING)
        is_long = session.scalar(waiting.offset(BATCH).limit(1))
    if is_long:
        publish_due_revisions(platform)
    else:
        advance_rescoring(platform)


def advance_rescoring(platform: Platform) -> bool:
    """Schedule and score one batch, and publish what that completes. False if there was none."""
    advanced = schedule_ready(platform) + score_ready(platform)
    publish_due_revisions(platform)
    return advanced > 0
