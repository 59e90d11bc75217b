"""Phases: their terms, and the two steps after the end, which cannot be undone."""

from datetime import datetime

from sqlalchemy import select

from competition.access.audit import Act, acting
from competition.access.lookup import phase_of
from competition.base.errors import Conflict, Refusal
from competition.base.pin import Pin
from competition.base.text import spell
from competition.infrastructure.platform import Platform
from competition.organizing.carrying import finalize_carry, update_steps
from competition.organizing.closing import require_over
from competition.organizing.repinning import follow_device
from competition.queue.frameworks import require_no_conflict
from competition.specs.plan import PhaseTerms
from competition.statistics.publication import publish_scores
from competition.tables import Phase, PhaseRuntime, Results, Submission, TaskChange, User
from competition.tables.base import utc_now
from competition.tasks.exposure import refusing_exposure
from competition.tasks.versions import has_submissions, rescore


def add_phase(platform: Platform, actor: User, slug: str, terms: PhaseTerms) -> None:
    with acting(platform, actor, slug) as act:
        if any(phase.slug == terms.slug for phase in act.competition.phases):
            raise Conflict(f"There is already a phase {terms.slug}.")
        set_phase(act, terms)


def update_phase(
    platform: Platform,
    actor: User,
    slug: str,
    phase_slug: str,
    terms: PhaseTerms,
    *,
    may_rescore: bool = False,
) -> None:
    """Without `may_rescore`, a device that would run submissions again is refused."""
    with acting(platform, actor, slug) as act:
        if phase_of(act.competition, phase_slug).slug != terms.slug:
            raise Refusal("A phase keeps its slug, which is in people's links and scripts.")
        with refusing_exposure(act.session, act.competition):
            require_no_conflict(set_phase(act, terms, may_rescore=may_rescore))
    rescore(platform)


def delete_phase(platform: Platform, actor: User, slug: str, phase_slug: str) -> None:
    with acting(platform, actor, slug) as act:
        drop_phase(act, phase_of(act.competition, phase_slug))


def set_phase(act: Act, terms: PhaseTerms, *, may_rescore: bool = False) -> Phase:
    """Update the phase with this slug, or add it after the others."""
    phases = act.competition.phases
    if phase := next((phase for phase in phases if phase.slug == terms.slug), None):
        _require_no_reopening(phase, terms)
        has_new_device = phase.device != terms.device
        act.update(phase, f"the phase {phase.title}", **terms.columns())
        if has_new_device:
            follow_device(act, phase, may_rescore=may_rescore)
        return phase
    pin = Pin(device=terms.device)
    phase = Phase(
        position=max((other.position + 1 for other in phases), default=0),
        runtime=PhaseRuntime(pin=pin, settled=pin),
        **terms.columns_of_new_phase(),
    )
    phases.append(phase)
    act.session.flush()
    act.record(f"Added the phase {phase.title}.")
    return phase


def drop_phase(act: Act, phase: Phase) -> None:
    if has_submissions(act.session, phase):
        raise Conflict(f"The phase {phase.slug} has submissions, so it cannot be removed.")
    if act.session.scalar(
        select(TaskChange.id).filter_by(phase=phase).where(TaskChange.upload.is_not(None))
    ):
        raise Conflict(
            f"The phase {phase.slug} has an archive that awaits its check. Discard that first."
        )
    act.competition.phases.remove(phase)
    act.record(f"Removed the phase {phase.title}.")


def publish_results(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> None:
    """Freeze the ranking of a phase that is over, and show every score of it."""
    update_steps(platform, actor, slug)
    with acting(platform, actor, slug) as act, refusing_exposure(act.session, act.competition):
        _publish(act, phase_of(act.competition, phase_slug), now)


def release_tasks(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> None:
    """Let participants download a phase's tasks and their answers. This publishes live results."""
    update_steps(platform, actor, slug)
    with acting(platform, actor, slug) as act, refusing_exposure(act.session, act.competition):
        phase = phase_of(act.competition, phase_slug)
        if phase.awaits_publication:
            raise Conflict(f"Publish the results of {phase.title} before you release its tasks.")
        if not phase.is_released:
            _publish(act, phase, now)
            phase.is_released = True
            act.record(f"Released the tasks of {phase.title}.")


def _publish(act: Act, phase: Phase, now: datetime) -> None:
    if phase.is_published:
        return
    of_teams = select(Submission.id).filter_by(phase=phase).where(Submission.team_id.is_not(None))
    if not phase.takes_uploads and act.session.scalar(of_teams.limit(1)) is None:
        raise Conflict(f"{phase.title} has no team's entry yet. Carry entries into it first.")
    require_over(act.session, phase, now)
    finalize_carry(act.session, phase, now)
    phase.is_published = True
    publish_scores(act.session, phase, "The results were published.")
    act.record(f"Published the results of {phase.title}.")


def _require_no_reopening(phase: Phase, terms: PhaseTerms) -> None:
    if phase.is_published and terms.results not in (phase.results, Results.LIVE):
        raise Conflict(f"The results of {phase.title} are published, so they cannot be hidden.")
    is_changed = (phase.closes_at, phase.takes_uploads) != (terms.closes, terms.takes_uploads)
    would_be_open = terms.takes_uploads and (terms.closes is None or utc_now() < terms.closes)
    if phase.is_finished and is_changed and would_be_open:
        ended = f", which ended on {spell(phase.closes_at)}" if phase.closes_at else ""
        raise Conflict(
            f"The results of {phase.title} are published, so it cannot take more uploads. "
            f"Keep its window{ended}, and add a phase for new ones."
        )
