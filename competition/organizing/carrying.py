"""Carries each team's entries into the next phase: its own picks, or else its best.

The next phase can be published only while its entries are what a carry would now give it, and
carrying again makes them so. Once it is published, a carry is possible only for an upload that had
arrived in time but was admitted after the last carry.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_competition, organized_phase
from competition.access.team_sentences import TeamSentence
from competition.base.errors import Conflict
from competition.infrastructure.platform import Platform
from competition.organizing.carry_plan import Action, Carry, missed_uploads, plan_carry
from competition.organizing.closing import require_over, scores_obstacle, uploads_obstacle
from competition.queue.advancing import rescore
from competition.queue.bulk import open_entries, withdraw
from competition.statistics.ladder import update_ladder
from competition.statistics.publication import revise_after_runs
from competition.statistics.ranking import IS_OUTDATED, scored_submissions
from competition.tables import Charge, Phase, Submission, User
from competition.tables.base import among
from tasks_data.base.errors import listing


@dataclass(frozen=True)
class CarryStatus:
    """What blocks a carry for now, and its preview, which is None while scores are outdated."""

    uploads_obstacle: str | None
    scores_obstacle: str | None
    carries: list[Carry] | None


def carry_status(
    session: Session, viewer: User, slug: str, phase_slug: str, now: datetime
) -> CarryStatus:
    source = organized_phase(session, viewer, slug, phase_slug)
    target = _target(session, source)
    outdated = scored_submissions(source).where(IS_OUTDATED, Submission.team_id.is_not(None))
    return CarryStatus(
        uploads_obstacle(session, source, now),
        scores_obstacle(session, source),
        None if session.scalar(outdated.limit(1)) else plan_carry(session, source, target, now),
    )


def preview_carry(
    session: Session, viewer: User, slug: str, phase_slug: str, now: datetime
) -> list[Carry]:
    """What `carry` would do now. Raises while scores are outdated."""
    status = carry_status(session, viewer, slug, phase_slug, now)
    if status.carries is None:
        raise Conflict(status.scores_obstacle)
    return status.carries


def carry(
    platform: Platform, actor: User, slug: str, phase_slug: str, now: datetime
) -> list[Carry]:
    """Carry entries as previewed. Each keeps its upload's time, and counts against the quota."""
    update_steps(platform, actor, slug)
    with audited_transaction(platform, actor, slug) as transaction:
        source = phase_of(transaction.competition, phase_slug)
        target = _target(transaction.session, source)
        require_over(transaction.session, source, now)
        carries = plan_carry(transaction.session, source, target, now)
        _withdraw(transaction, target, carries)
        _copy(transaction, target, carries)
        if not _changes(carries):
            transaction.record(f"Found nothing to carry from {source.title} into {target.title}.")
        target.is_carried_by_steps = source.keeps_steps
        target.carried_through = _last_submission(transaction.session, source)
    rescore(platform)
    return carries


def update_steps(platform: Platform, actor: User, slug: str) -> None:
    """Update the Ladder's steps before a carry is planned. A disqualification leaves them stale."""
    with platform.reading() as session:
        phases = organized_competition(session, actor, slug).phases
        ladders = [phase.id for phase in phases if phase.keeps_steps and phase.successor]
    for phase_id in ladders:
        update_ladder(platform, phase_id)


def finalize_carry(session: Session, target: Phase, now: datetime) -> None:
    """At publication, raise unless the phase has exactly the entries that a carry would give it."""
    source = target.predecessor
    if source is None or (target.carried_through is None and target.takes_uploads):
        return
    if obstacle := _carry_mismatch(session, source, target, now):
        raise Conflict(obstacle)
    target.carried_through = _last_submission(session, source)


def carry_warning(session: Session, target: Phase, now: datetime) -> str | None:
    """For organizers: why the entries that were carried into this phase are not final."""
    source = target.predecessor
    if source is None or target.carried_through is None:
        return None
    if not target.is_finished:
        return _carry_mismatch(session, source, target, now)
    missed = missed_uploads(session, source, target)
    carries = plan_carry(session, source, target, now) if missed else []
    due = {each.submission_id for each in carries if each.action is Action.CARRY}
    teams = {
        each.team.name
        for each in missed
        if each.team and (each.id in due or each.official.verdict is None)
    }
    if not teams:
        return None
    return (
        f"Entries were carried before {listing(sorted(teams))} had finished in {source.title}. "
        "Carry entries forward again, which revises the published ranking."
    )


def _carry_mismatch(session: Session, source: Phase, target: Phase, now: datetime) -> str | None:
    """Why the target's entries are not what a final carry from the source would give, or None."""
    if obstacle := uploads_obstacle(session, source, now) or scores_obstacle(session, source):
        return (
            f"{target.title} takes its entries from {source.title}, which is not over. {obstacle}"
        )
    if teams := {each.team for each in _changes(plan_carry(session, source, target, now))}:
        return (
            f"What {target.title} has of {listing(sorted(teams))} is not what {source.title} now "
            "gives. Carry entries forward before you publish it."
        )
    return None


def _changes(carries: list[Carry]) -> list[Carry]:
    return [each for each in carries if each.action in (Action.CARRY, Action.WITHDRAW)]


def _last_submission(session: Session, source: Phase) -> int:
    return session.scalar(select(func.max(Submission.id)).filter_by(phase_id=source.id)) or 0


def _withdraw(transaction: AuditedTransaction, target: Phase, carries: list[Carry]) -> None:
    copies = [each.carried_as or 0 for each in carries if each.action is Action.WITHDRAW]
    withdraw(transaction.session, target, copies)
    for copy_id in copies:
        transaction.record(f"Withdrew the carried submission {copy_id} of {target.title}.")


def _copy(transaction: AuditedTransaction, target: Phase, carries: list[Carry]) -> None:
    session = transaction.session
    chosen = {each.submission_id: each for each in carries if each.action is Action.CARRY}
    found = session.scalars(select(Submission).where(among(Submission.id, chosen)))
    entries = {entry.id: entry for entry in found}
    kept = ("team_id", "user_id", "name", "digest", "framework", "submitted_at")
    copies = {
        key: Submission(
            phase_id=target.id,
            charge=Charge.RESERVED,
            carried_from_id=key,
            **{column: getattr(entries[key], column) for column in kept},
        )
        for key in chosen
    }
    session.add_all(copies.values())
    session.flush()
    open_entries(session, target, [copy.id for copy in copies.values()])
    for key, copy in copies.items():
        transaction.record(f"Carried submission {key} into {target.title}, as {copy.id}.")
        revise_after_runs(target, TeamSentence.CARRIED_LATE.format(team=chosen[key].team))


def _target(session: Session, source: Phase) -> Phase:
    """The phase that follows the source. Raises if entries cannot be carried into it."""
    target = source.successor
    if target is None:
        raise Conflict(f"No phase follows {source.title}.")
    if source.is_sealed:
        raise Conflict(
            f"Publish {source.title} first, or teams would learn which entry is their best."
        )
    if not target.scored_tasks:
        raise Conflict(f"{target.title} has no tasks yet.")
    if target.is_finished and not missed_uploads(session, source, target):
        raise Conflict(f"{target.title} is over: its results are published.")
    return target
