"""Organizers' decisions about submissions, and their own baselines."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_phase
from competition.access.team_sentences import TeamSentence
from competition.access.visibility import open_submission
from competition.base.errors import Conflict
from competition.base.text import clean_name, clean_reason
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import digest_of
from competition.queue.advancing import rescore
from competition.queue.bulk import open_reruns
from competition.queue.frameworks import assign_framework, require_accepted
from competition.queue.stages import cancel_official, open_evaluation, unfinished_evaluation
from competition.statistics.outdated import awaiting_rerun, reference_obstacle
from competition.statistics.publication import public_reason, revise_after_runs, revise_now
from competition.statistics.ranking import official_results, scored_submissions
from competition.submissions.admission import enqueue
from competition.tables import Charge, Evaluation, Event, Kind, Phase, Submission, User
from competition.tables.base import utc_now
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework


def enter_baseline(
    platform: Platform,
    actor: User,
    slug: str,
    phase_slug: str,
    name: str,
    files: SubmissionFiles,
    framework: Framework | None = None,
) -> int:
    """Enter a measure for comparison. Entering the same one again changes nothing.

    `framework` chooses for files that state none.
    """
    stated, archive = files.framework, files.to_zip()
    with audited_transaction(platform, actor, slug) as transaction:
        phase, name = (
            phase_of(transaction.competition, phase_slug),
            clean_name(name, "A baseline's name"),
        )
        if not phase.scored_tasks:
            raise Conflict(f"{phase.title} has no tasks yet.")
        identity = {"phase": phase, "team": None, "name": name, "disqualified": None}
        baseline = transaction.session.scalar(select(Submission).filter_by(**identity))
        if baseline is None:
            baseline = Submission(
                framework=assign_framework(transaction.session, phase, stated, framework),
                digest=platform.store.add_bytes(archive),
                submitted_at=utc_now(),
                charge=Charge.FREE,
                **identity,
            )
            enqueue(transaction.session, baseline, Kind.SCORED)
            revise_after_runs(phase, public_reason(f"The organizers added the baseline {name}"))
            transaction.record(f"Entered the baseline {name} in {phase.title}.")
        elif baseline.digest != digest_of(archive) or framework not in (None, baseline.framework):
            raise Conflict(f"{phase.title} has another baseline named {name}.")
    return baseline.id


def rerun(platform: Platform, actor: User, submission_id: int, reason: str = "") -> None:
    """Run a submission again. It keeps its time, its charge and, until then, its old result.

    After a platform fault, it reuses the values that it has. Here and below, `reason` is public if
    the action revises a published ranking.
    """
    with _submission_transaction(platform, actor, submission_id) as (transaction, submission):
        if unfinished_evaluation(transaction.session, submission):
            raise Conflict(f"Submission {submission_id} has not finished.")
        require_accepted(submission.phase, submission.framework)
        last = submission.official
        if last.is_withdrawn:
            raise Conflict(f"Submission {submission_id} was withdrawn by a later carry.")
        source = last if last.verdict is Verdict.PLATFORM_FAULT else None
        open_evaluation(
            transaction.session, submission, last.kind, is_official=False, source=source
        )
        why = _revision_reason("ordered a new run of", submission, reason)
        revise_after_runs(submission.phase, why)
        transaction.record(f"Ran submission {submission_id} again.")
        transaction.tell(Event.SUBMISSION_RESCORED, submission_id)


def list_outdated(session: Session, viewer: User, slug: str, phase_slug: str) -> list[int]:
    """The submissions with outdated results or platform faults, and no run under way."""
    phase = organized_phase(session, viewer, slug, phase_slug)
    return list(awaiting_rerun(session, phase))


def rerun_outdated(
    platform: Platform, actor: User, slug: str, phase_slug: str, reason: str = ""
) -> list[int]:
    """Run again all that `list_outdated` gives, reusing the values that are still valid."""
    with audited_transaction(platform, actor, slug) as transaction:
        phase = phase_of(transaction.competition, phase_slug)
        if obstacle := reference_obstacle(phase):
            raise Conflict(obstacle)
        if again := _rerun_outdated(transaction, phase, true()):
            transaction.tell(Event.PHASE_RESCORED, phase.id)
            revise_after_runs(
                phase, public_reason("Outdated or missing scores were computed", reason)
            )
    rescore(platform)
    return again


def disqualify(platform: Platform, actor: User, submission_id: int, reason: str) -> None:
    """Take a submission and its carried copies off the leaderboards. Its team sees the reason."""
    with _submission_transaction(platform, actor, submission_id) as (transaction, submission):
        entries = _with_copies(transaction.session, submission)
        for each in entries:
            cancel_official(transaction.session, each)
        for each in entries:
            each.disqualified = clean_reason(reason)
            # A pick that has been carried is fixed, so reinstating must find it again.
            each.is_picked &= any(other.carried_from_id == each.id for other in entries)
            transaction.record(f"Disqualified submission {each.id}: {each.disqualified}")
        transaction.tell(Event.SUBMISSION_JUDGED, submission_id)
        why = _revision_reason("disqualified", submission, reason)
        for phase in dict.fromkeys(each.phase for each in entries):
            revise_now(transaction.session, phase, why)


def reinstate(platform: Platform, actor: User, submission_id: int, reason: str = "") -> None:
    """Undo a disqualification, also for the copies that were disqualified along with it."""
    with _submission_transaction(platform, actor, submission_id) as (transaction, submission):
        if submission.disqualified:
            transaction.tell(Event.SUBMISSION_JUDGED, submission_id)
            why = _revision_reason("reinstated", submission, reason)
            for each in _with_copies(transaction.session, submission):
                each.disqualified = None
                transaction.record(f"Reinstated submission {each.id}.")
                restore_to_ranking(transaction, each.phase, Submission.id == each.id, why)
        elif submission.team and submission.team.disqualified:
            raise Conflict(f"Its whole team is disqualified. Reinstate {submission.team.name}.")


def restore_to_ranking(
    transaction: AuditedTransaction, phase: Phase, which: ColumnElement[bool], reason: str
) -> None:
    """Put reinstated submissions back into the ranking. Call `rescore` after the commit.

    A carried one whose run was cancelled runs again, as its team cannot upload it anew. One that
    has no published score comes back once it has a score on the present tasks.
    """
    is_cut_off = (
        Submission.carried_from_id.is_not(None)
        & (Evaluation.verdict == Verdict.CANCELLED)
        & ~(Evaluation.is_withdrawn | Evaluation.is_unsupported | Evaluation.is_over_cap)
    )
    for _, cancelled in transaction.session.execute(
        official_results(phase).where(which, is_cut_off)
    ).all():
        cancelled.outdated_at = utc_now()
    if not phase.is_published:
        _rerun_outdated(transaction, phase, which & is_cut_off)
        return
    revise_now(transaction.session, phase, reason)
    is_unpublished = which & ~Evaluation.is_published
    again = _rerun_outdated(transaction, phase, is_unpublished)
    if again or transaction.session.scalar(
        scored_submissions(phase).where(is_unpublished).limit(1)
    ):
        revise_after_runs(phase, reason)


def _with_copies(session: Session, submission: Submission) -> list[Submission]:
    """The submission and all copies carried from it, except those that were judged separately."""
    alike = select(Submission).filter_by(
        carried_from_id=submission.id, disqualified=submission.disqualified
    )
    copies = session.scalars(alike.order_by(Submission.id)).all()
    return [submission, *(each for copy in copies for each in _with_copies(session, copy))]


def _rerun_outdated(
    transaction: AuditedTransaction, phase: Phase, which: ColumnElement[bool]
) -> list[int]:
    """Open the re-runs, whatever frameworks the phase now takes, as a change of tasks does."""
    results = awaiting_rerun(transaction.session, phase, which)
    if again := list(results):
        open_reruns(transaction.session, phase, results.values())
        transaction.record(f"Ran these submissions to {phase.title} again: {listing(again, 50)}.")
    return again


def _revision_reason(decision: str, submission: Submission, reason: str) -> str:
    """It is for the public, who do not see the names of teams' uploads."""
    if submission.team:
        what = TeamSentence.ENTRY_JUDGED.format(decision=decision, team=submission.team.name)
    else:
        what = f"The organizers {decision} the baseline {submission.name}"
    return public_reason(what, reason)


@contextmanager
def _submission_transaction(
    platform: Platform, actor: User, submission_id: int
) -> Iterator[tuple[AuditedTransaction, Submission]]:
    """An audited transaction in the submission's competition, followed by `rescore`."""
    with platform.reading() as session:
        slug = open_submission(session, actor, submission_id)[0].phase.competition.slug
    with audited_transaction(platform, actor, slug) as transaction:
        yield transaction, transaction.session.get_one(Submission, submission_id)
    rescore(platform)
