"""Stores published rankings. Each is immutable: a later change adds a dated revision.

A disqualification or reinstatement makes a revision at once, from the published scores. New scores
wait until all of the phase's are up to date, and then make one together. A writer must lock the
competition's row exclusively, as an audited transaction does, or share it and lock the phase's.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from competition.base.errors import NotFound
from competition.base.text import clean_reason
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.notices import add_notice
from competition.infrastructure.platform import Platform
from competition.statistics.outdated import NEEDS_RERUN, blocking_submissions, count_unfinished
from competition.statistics.ranking import (
    IS_OFFICIAL_SCORE,
    IS_OUTDATED,
    current_versions,
    first_of_each,
    leaders,
    published_submissions,
)
from competition.tables import (
    Competition,
    Evaluation,
    Event,
    Phase,
    PublishedRanking,
    Submission,
    TaskRun,
)


@dataclass(frozen=True)
class Publication:
    """One version of a published ranking. Number 1 is the original, and the rest are revisions."""

    number: int
    created_at: datetime
    reason: str


def publications(session: Session, phase: Phase) -> list[Publication]:
    """The versions of a phase's published ranking, the oldest first."""
    columns = select(PublishedRanking.number, PublishedRanking.created_at, PublishedRanking.reason)
    rows = session.execute(columns.filter_by(phase_id=phase.id).order_by(PublishedRanking.number))
    return [Publication(*row) for row in rows]


def published_at(session: Session, phase: Phase) -> datetime | None:
    first = select(PublishedRanking.created_at).filter_by(phase_id=phase.id, number=1)
    return session.scalar(first) if phase.is_published else None


def published_ranking(
    session: Session, phase: Phase, number: int | None = None
) -> PublishedRanking | None:
    """The ranking with this number, or by default the latest. None if the phase is unpublished."""
    query = select(PublishedRanking).filter_by(phase_id=phase.id)
    if number is None:
        latest = query.order_by(PublishedRanking.number.desc()).limit(1)
        return session.scalar(latest) if phase.is_published else None
    if ranking := session.scalar(query.filter_by(number=number)):
        return ranking
    raise NotFound(f"The results of {phase.title} have no revision {number}.")


def public_reason(what_happened: str, reason: str = "") -> str:
    """A revision's public reason: what happened, and then what the organizers add."""
    return f"{what_happened}: {clean_reason(reason)}" if reason.strip() else f"{what_happened}."


def publish_scores(session: Session, phase: Phase, reason: str) -> None:
    """Make the official scores the published ones. Only a baseline's may need a re-run."""
    of_phase = select(Submission.id).filter_by(phase_id=phase.id)
    of_baselines = Evaluation.submission_id.in_(of_phase.filter_by(team_id=None))
    in_phase = Evaluation.submission_id.in_(of_phase)
    is_valid = IS_OFFICIAL_SCORE & (~NEEDS_RERUN | of_baselines)
    session.execute(
        update(Evaluation)
        .where(in_phase, Evaluation.is_published != is_valid)
        .values(is_published=is_valid),
        execution_options={"synchronize_session": False},
    )
    published = select(Evaluation.id).where(in_phase, Evaluation.is_published)
    _add_ranking(
        session,
        phase,
        reason,
        versions=current_versions(phase),
        outdated=list(session.scalars(published.where(IS_OUTDATED))),
        runtime_differs=list(session.scalars(published.where(Evaluation.runtime_differs))),
    )


def revise_now(session: Session, phase: Phase, reason: str) -> None:
    """Publish a revision after a disqualification or reinstatement, if the phase is published."""
    if last := published_ranking(session, phase):
        _add_ranking(session, phase, reason, last.versions, last.outdated, last.runtime_differs)


def revise_after_runs(phase: Phase, reason: str) -> None:
    """Ask for a revision once the new scores are in, if the phase is published."""
    reasons = (phase.revision_reason or "").splitlines()
    if phase.is_published and reason not in reasons:
        phase.revision_reason = "\n".join([*reasons, reason])


def publish_due_revisions(platform: Platform) -> None:
    """Publish the revisions that `revise_after_runs` asked for and whose runs have ended."""
    with platform.reading() as session:
        waiting = session.scalars(select(Phase).where(Phase.revision_reason.is_not(None))).all()
        due = [
            (each.competition_id, each.id)
            for each in waiting
            if _is_ready_to_publish(session, each)
        ]
    for competition_id, phase_id in due:
        with platform.writing() as session:
            lock_exclusive(session, Competition, competition_id)
            phase = session.get(Phase, phase_id)
            if phase and phase.revision_reason and _is_ready_to_publish(session, phase):
                publish_scores(session, phase, phase.revision_reason)
                phase.revision_reason = None


def _is_ready_to_publish(session: Session, phase: Phase) -> bool:
    return not (
        phase.unscorable_tasks
        or count_unfinished(session, phase)
        or blocking_submissions(session, phase)
    )


def _add_ranking(
    session: Session,
    phase: Phase,
    reason: str,
    versions: list[int],
    outdated: list[int],
    runtime_differs: list[int],
) -> None:
    """Store the published scores' ranking, unless it would look the same as the last."""
    best_first = session.execute(
        published_submissions(phase).with_only_columns(
            Evaluation.id, Submission.team_id, Submission.submitted_at, maintain_column_froms=True
        )
    ).all()
    entries = [row.id for row in first_of_each(best_first)]
    records = [row.id for row in leaders(row for row in best_first if row.team_id)]
    last = published_ranking(session, phase)
    ranking = PublishedRanking(
        phase_id=phase.id,
        number=last.number + 1 if last else 1,
        reason=reason,
        versions=versions,
        entries=entries,
        records=records,
        outdated=outdated,
        runtime_differs=runtime_differs,
    )
    if last is None or _content(session, last) != _content(session, ranking):
        session.add(ranking)
        add_notice(session, Event.RESULTS_PUBLISHED, phase.competition_id, phase.id)


def _content(session: Session, ranking: PublishedRanking) -> list[object]:
    """What readers see of a ranking, which leaves out the evaluation that gave each score."""
    shown: dict[int, list[object]] = defaultdict(list)
    for key, *scores in session.execute(
        select(Evaluation.id, Evaluation.submission_id, Evaluation.score, TaskRun.score)
        .join(TaskRun)
        .where(Evaluation.id.in_({*ranking.entries, *ranking.records}))
        .order_by(TaskRun.task_version_id)
    ):
        shown[key].append(scores)
    return [
        ranking.versions,
        [(shown[k], k in ranking.outdated, k in ranking.runtime_differs) for k in ranking.entries],
        [shown[key] for key in ranking.records],
    ]
