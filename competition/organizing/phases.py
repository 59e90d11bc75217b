"""Adds, changes and removes phases, and publishes their results and tasks, which is permanent."""

from datetime import datetime

from sqlalchemy import select

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.base.errors import Conflict, RequestError
from competition.base.pin import Pin
from competition.base.text import format_utc
from competition.infrastructure.platform import Platform
from competition.organizing.carrying import finalize_carry, update_steps
from competition.organizing.closing import require_over
from competition.organizing.repinning import apply_device
from competition.organizing.review import require_details
from competition.queue.advancing import rescore
from competition.queue.frameworks import require_no_conflict
from competition.specs.competition import PhaseSettings
from competition.statistics.publication import publish_scores
from competition.tables import Event, Phase, PhaseRuntime, Results, Submission, TaskChange, User
from competition.tables.base import utc_now
from competition.tasks.exposure import forbid_new_exposure
from competition.tasks.versions import has_submissions


def add_phase(platform: Platform, actor: User, slug: str, settings: PhaseSettings) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        if any(phase.slug == settings.slug for phase in transaction.competition.phases):
            raise Conflict(f"There is already a phase {settings.slug}.")
        set_phase(transaction, settings)


def update_phase(
    platform: Platform,
    actor: User,
    slug: str,
    phase_slug: str,
    settings: PhaseSettings,
    *,
    may_rescore: bool = False,
) -> None:
    """Change a phase's settings. A new device that causes re-runs needs `may_rescore`."""
    with audited_transaction(platform, actor, slug) as transaction:
        if phase_of(transaction.competition, phase_slug).slug != settings.slug:
            raise RequestError("A phase keeps its slug, which is in people's links and scripts.")
        with forbid_new_exposure(transaction.session, transaction.competition):
            require_no_conflict(set_phase(transaction, settings, may_rescore=may_rescore))
    rescore(platform)


def delete_phase(platform: Platform, actor: User, slug: str, phase_slug: str) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        drop_phase(transaction, phase_of(transaction.competition, phase_slug))


def set_phase(
    transaction: AuditedTransaction,
    settings: PhaseSettings,
    *,
    may_rescore: bool = False,
    is_last: bool = False,
) -> Phase:
    """Update the phase with this slug, or add it: by its opening, unless it `is_last`."""
    phases = transaction.competition.phases
    if phase := next((phase for phase in phases if phase.slug == settings.slug), None):
        _require_no_reopening(phase, settings)
        has_new_device = phase.device != settings.device
        if phase.closes_at != settings.closes:
            transaction.tell(Event.DEADLINE_MOVED, phase.id)
        transaction.update(phase, f"the phase {phase.title}", **settings.columns())
        if has_new_device:
            apply_device(transaction, phase, may_rescore=may_rescore)
        return phase
    pin = Pin(device=settings.device)
    phase = Phase(runtime=PhaseRuntime(pin=pin, settled=pin), **settings.columns_of_new_phase())
    phases.insert(len(phases) if is_last else _place_by_date(phases, settings.opens), phase)
    for position, each in enumerate(phases):
        each.position = position
    transaction.session.flush()
    transaction.record(f"Added the phase {phase.title}.")
    return phase


def _place_by_date(phases: list[Phase], opens: datetime) -> int:
    """A phase that is published, or has been carried into, must keep the phase before it."""
    earlier = [
        place
        for place, each in enumerate(phases, 1)
        if each.opens_at <= opens or each.is_published or each.carried_through is not None
    ]
    return max(earlier, default=0)


def drop_phase(transaction: AuditedTransaction, phase: Phase) -> None:
    if has_submissions(transaction.session, phase):
        raise Conflict(f"The phase {phase.slug} has submissions, so it cannot be removed.")
    if transaction.session.scalar(
        select(TaskChange.id).filter_by(phase=phase).where(TaskChange.upload.is_not(None))
    ):
        raise Conflict(
            f"The phase {phase.slug} has an archive that awaits its check. Discard that first."
        )
    transaction.competition.phases.remove(phase)
    transaction.record(f"Removed the phase {phase.title}.")


def publish_results(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> None:
    """Freeze the ranking of a phase that is over, and show every score of it."""
    update_steps(platform, actor, slug)
    with (
        audited_transaction(platform, actor, slug) as transaction,
        forbid_new_exposure(transaction.session, transaction.competition),
    ):
        _publish(transaction, phase_of(transaction.competition, phase_slug), now)


def release_tasks(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> None:
    """Let participants download a phase's tasks and their answers. This publishes live results.

    It also puts the answers and every ranked entry's values into `results.zip`.
    """
    update_steps(platform, actor, slug)
    with (
        audited_transaction(platform, actor, slug) as transaction,
        forbid_new_exposure(transaction.session, transaction.competition),
    ):
        phase = phase_of(transaction.competition, phase_slug)
        if phase.awaits_publication:
            raise Conflict(f"Publish the results of {phase.title} before you release its tasks.")
        if not phase.is_released:
            _publish(transaction, phase, now)
            phase.is_released = True
            transaction.record(f"Released the tasks of {phase.title}.")
        if not phase.shares_values:
            phase.shares_values = True
            transaction.record(f"Put the values and answers of {phase.title} into results.zip.")


def _publish(transaction: AuditedTransaction, phase: Phase, now: datetime) -> None:
    if phase.is_published:
        return
    of_teams = select(Submission.id).filter_by(phase=phase).where(Submission.team_id.is_not(None))
    if not phase.takes_uploads and transaction.session.scalar(of_teams.limit(1)) is None:
        raise Conflict(f"{phase.title} has no team's entry yet. Carry entries into it first.")
    require_over(transaction.session, phase, now)
    finalize_carry(transaction.session, phase, now)
    require_details(transaction.session, phase)
    phase.is_published = True
    publish_scores(transaction.session, phase, "The results were published.")
    transaction.record(f"Published the results of {phase.title}.")


def _require_no_reopening(phase: Phase, settings: PhaseSettings) -> None:
    if phase.is_published and settings.results not in (phase.results, Results.LIVE):
        raise Conflict(f"The results of {phase.title} are published, so they cannot be hidden.")
    is_changed = (phase.closes_at, phase.takes_uploads) != (settings.closes, settings.takes_uploads)
    would_be_open = settings.takes_uploads and (
        settings.closes is None or utc_now() < settings.closes
    )
    if phase.is_finished and is_changed and would_be_open:
        ended = f", which ended on {format_utc(phase.closes_at)}" if phase.closes_at else ""
        raise Conflict(
            f"The results of {phase.title} are published, so it cannot take more uploads. "
            f"Keep its window{ended}, and add a phase for new ones."
        )
