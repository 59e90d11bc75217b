"""Carries each team's entries into the next phase: its own picks, or else its best.

The next phase can be published only while its entries are what a carry would now give it, and
carrying again makes them so. Once it is published, a carry is possible only for an upload that had
arrived in time but was admitted after the last carry.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_competition, organized_phase
from competition.base.errors import Conflict
from competition.infrastructure.platform import Platform
from competition.organizing.closing import require_over, scores_obstacle, uploads_obstacle
from competition.queue.frameworks import framework_obstacle
from competition.queue.scheduling import schedule_ready
from competition.queue.stages import withdraw
from competition.statistics.ladder import update_ladder
from competition.statistics.publication import published_at, revise_after_runs
from competition.statistics.ranking import IS_OUTDATED, rankable_submissions, scored_submissions
from competition.submissions.admission import enqueue, find_duplicate
from competition.tables import Charge, Evaluation, Kind, Phase, Submission, Team, User
from competition.teams.quota import quota_of
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework


class Action(StrEnum):
    """What a carry does with one entry."""

    CARRY = "carry"
    KEEP = "keep"  # It was carried earlier.
    WITHDRAW = "withdraw"  # It was carried earlier, and is no longer chosen.
    LEAVE = "leave"


@dataclass(frozen=True)
class Carry:
    """What a carry does with one entry. `obstacle` says why it is not carried now, if it is not.

    `carried_as` is the submission that an earlier carry made of it.
    """

    team: str
    submission_id: int
    name: str
    is_picked: bool
    obstacle: str | None
    framework: Framework
    action: Action
    carried_as: int | None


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
        None if session.scalar(outdated.limit(1)) else _plan(session, source, target, now),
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
        carries = _plan(transaction.session, source, target, now)
        for each in carries:
            if each.action is Action.WITHDRAW:
                withdraw(
                    transaction.session, transaction.session.get_one(Submission, each.carried_as)
                )
                transaction.record(
                    f"Withdrew the carried submission {each.carried_as} of {target.title}."
                )
        for each in carries:
            if each.action is Action.CARRY:
                _copy(
                    transaction, transaction.session.get_one(Submission, each.submission_id), target
                )
                why = f"An upload of {each.team} had arrived in time, and was carried later."
                revise_after_runs(target, why)
        if not _changes(carries):
            transaction.record(f"Found nothing to carry from {source.title} into {target.title}.")
        target.is_carried_by_steps = source.keeps_steps
        target.carried_through = _last_submission(transaction.session, source)
    schedule_ready(platform)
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
    missed = _missed_uploads(session, source, target)
    carries = _plan(session, source, target, now) if missed else []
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
    if teams := {each.team for each in _changes(_plan(session, source, target, now))}:
        return (
            f"What {target.title} has of {listing(sorted(teams))} is not what {source.title} now "
            "gives. Carry entries forward before you publish it."
        )
    return None


def _changes(carries: list[Carry]) -> list[Carry]:
    return [each for each in carries if each.action in (Action.CARRY, Action.WITHDRAW)]


def _last_submission(session: Session, source: Phase) -> int:
    return session.scalar(select(func.max(Submission.id)).filter_by(phase_id=source.id)) or 0


def _missed_uploads(session: Session, source: Phase, target: Phase) -> Sequence[Submission]:
    """The uploads that arrived before the target was published, and were admitted too late."""
    publication = published_at(session, target)
    if publication is None or target.carried_through is None:
        return []
    return session.scalars(
        select(Submission)
        .join(Team)
        .where(Submission.phase_id == source.id, Submission.id > target.carried_through)
        .where(Submission.submitted_at < publication, Team.disqualified.is_(None))
    ).all()


def _plan(session: Session, source: Phase, target: Phase, now: datetime) -> list[Carry]:
    """Decide on each team's entries. For a published target, only on teams with missed uploads."""
    by_team: dict[Team, list[Submission]] = defaultdict(list)
    for submission in _best_first(session, source):
        if submission.team:
            by_team[submission.team].append(submission)
    copies = _copies(session, target)
    teams = list(dict.fromkeys([*by_team, *copies]))
    if target.is_finished:
        missed = {each.team for each in _missed_uploads(session, source, target)}
        teams = [team for team in teams if team in missed]
        publication = published_at(session, target) or now
        for team in teams:
            by_team[team] = [each for each in by_team[team] if each.submitted_at < publication]
    return [
        each
        for team in teams
        for each in _plan_team(session, team, by_team[team], copies.get(team, []), target, now)
    ]


def _plan_team(
    session: Session,
    team: Team,
    best_first: list[Submission],
    copies: list[Submission],
    target: Phase,
    now: datetime,
) -> Iterator[Carry]:
    def row(
        entry: Submission, action: Action, obstacle: str | None, copy: Submission | None = None
    ) -> Carry:
        if copy:
            entry = session.get_one(Submission, copy.carried_from_id)
        about = (entry.id, entry.name, entry.is_picked, obstacle, entry.framework)
        return Carry(team.name, *about, action, copy.id if copy else None)

    unclaimed = {_program(copy): copy for copy in copies}
    quota_left, is_replacing = quota_of(session, team, target, now).left, False
    if quota_left is not None:
        quota_left += sum(copy.charge is not Charge.FREE for copy in unclaimed.values())
    for entry in _chosen(best_first, target, set(unclaimed)):
        copy = unclaimed.get(_program(entry))
        costs = copy is None or copy.charge is not Charge.FREE
        if copy is None and (obstacle := framework_obstacle(target, entry.framework)):
            yield row(entry, Action.LEAVE, obstacle)
        elif copy is None and find_duplicate(
            session, team.id, target, [entry.digest], entry.framework
        ):
            yield row(entry, Action.LEAVE, "The team has uploaded the same files there.")
        elif costs and quota_left == 0:
            if copy is None:
                yield row(entry, Action.LEAVE, "The team has no submission left there.")
        else:
            if quota_left:  # A refunded copy keeps its place, as it may yet run again.
                quota_left -= 1
            if unclaimed.pop(_program(entry), None):
                yield row(entry, Action.KEEP, "It has been carried already.", copy)
            else:
                is_replacing = True
                yield row(entry, Action.CARRY, None)
    for copy in unclaimed.values():
        if is_replacing or not copy.disqualified:  # Or it stays, to be reinstated.
            yield row(copy, Action.WITHDRAW, "It was carried earlier, and is now withdrawn.", copy)


def _program(submission: Submission) -> tuple[str, Framework]:
    """The key under which two submissions count as the same program."""
    return submission.digest, submission.framework


def _copies(session: Session, target: Phase) -> dict[Team, list[Submission]]:
    """By team, what was carried into the phase and is still in it."""
    has_left = Evaluation.is_official & (Evaluation.is_unsupported | Evaluation.is_withdrawn)
    copies = defaultdict(list)
    for team, copy in session.execute(
        select(Team, Submission)
        .join(Submission)
        .where(Submission.phase_id == target.id, Submission.carried_from_id.is_not(None))
        .where(Team.disqualified.is_(None), ~Submission.evaluations.any(has_left))
        .order_by(Submission.id)
    ):
        copies[team].append(copy)
    return copies


def _copy(transaction: AuditedTransaction, entry: Submission, target: Phase) -> None:
    copy = Submission(
        phase=target,
        team=entry.team,
        user_id=entry.user_id,
        name=entry.name,
        digest=entry.digest,
        framework=entry.framework,
        submitted_at=entry.submitted_at,
        charge=Charge.RESERVED,
        carried_from_id=entry.id,
    )
    enqueue(transaction.session, copy, Kind.SCORED)
    transaction.record(f"Carried submission {entry.id} into {target.title}, as {copy.id}.")


def _chosen(
    best_first: list[Submission], target: Phase, carried: set[tuple[str, Framework]]
) -> list[Submission]:
    """The picks, or else the best. If the target takes none, also the best that it does take."""
    wanted = [entry for entry in best_first if entry.is_picked] or best_first[:1]
    accepted = target.accepted_frameworks
    able = [each for each in best_first if each.framework in accepted or _program(each) in carried]
    return wanted if any(entry in able for entry in wanted) else wanted + able[:1]


def _best_first(session: Session, source: Phase) -> list[Submission]:
    """The scored submissions, in an order that reveals nothing that teams do not know.

    On a Ladder that is the steps, best first, and then the other picks, the newest first.
    """
    scored = session.scalars(rankable_submissions(source)).all()
    if not source.keeps_steps:
        return list(scored)
    picks = [entry for entry in scored if entry.is_picked and not entry.is_step]
    return [entry for entry in scored if entry.is_step] + sorted(picks, key=lambda e: -e.id)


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
    if target.is_finished and not _missed_uploads(session, source, target):
        raise Conflict(f"{target.title} is over: its results are published.")
    return target
