"""Finds the results that have to be computed again.

The causes are a change of the tasks or the runtime, a correction of impossible reference data, and
a platform fault.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from competition.statistics.ranking import IS_OUTDATED, current_versions, official_results
from competition.tables import UNFINISHED, Evaluation, Phase, Submission, TaskRun
from competition.tables.base import utc_now
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing

NEEDS_RERUN = IS_OUTDATED | Evaluation.runtime_differs

_BUSY = select(Evaluation.submission_id).where(Evaluation.state.in_(UNFINISHED)).correlate(None)
_DUPLICATE, _ITS_RESULT = aliased(Submission), aliased(Evaluation)

HAS_DUPLICATE_WITH_RESULT = exists().where(
    _DUPLICATE.phase_id == Submission.phase_id,
    _DUPLICATE.id != Submission.id,
    _DUPLICATE.team_id == Submission.team_id,
    _DUPLICATE.digest == Submission.digest,
    _DUPLICATE.framework == Submission.framework,
    _ITS_RESULT.submission_id == _DUPLICATE.id,
    _ITS_RESULT.is_official,
    _ITS_RESULT.verdict.is_distinct_from(Verdict.CANCELLED),
    _ITS_RESULT.verdict.is_distinct_from(Verdict.PLATFORM_FAULT),
    _ITS_RESULT.score.is_not(None)
    | (_ITS_RESULT.outdated_at.is_(None) & ~_ITS_RESULT.runtime_differs),
)
"""The team has a duplicate with a score, a failure that is final, or a first run under way."""

_IS_DUE = (NEEDS_RERUN | (Evaluation.verdict == Verdict.PLATFORM_FAULT)) & (
    Evaluation.score.is_not(None) | ~HAS_DUPLICATE_WITH_RESULT
)


def mark_outdated(session: Session, phase: Phase) -> None:
    """Set or clear `outdated_at` on the phase's scores. Its unfinished runs must be locked."""
    versions: dict[tuple[int, bool], set[int]] = defaultdict(set)
    for evaluation_id, is_marked, version_id in session.execute(
        select(Evaluation.id, IS_OUTDATED, TaskRun.task_version_id)
        .select_from(TaskRun)
        .join(Evaluation)
        .join(Submission)
        .where(Submission.phase_id == phase.id)
        .where(Evaluation.is_official, Evaluation.score.is_not(None))
    ):
        versions[evaluation_id, is_marked].add(version_id)
    current, now = None if phase.unscorable_tasks else set(current_versions(phase)), utc_now()
    changes = [
        {"id": evaluation_id, "outdated_at": None if is_marked else now}
        for (evaluation_id, is_marked), its_versions in versions.items()
        if is_marked != (its_versions != current)
    ]
    if changes:
        session.execute(update(Evaluation), changes)


def reference_obstacle(phase: Phase) -> str | None:
    """Why no score in the phase counts, if a task's reference data is impossible."""
    if names := [task.name for task in phase.unscorable_tasks]:
        return (
            f"The reference data of {listing(names)} cannot be right, so no score in {phase.title} "
            "counts. Correct it first, and the submissions are rescored from their stored values."
        )
    return None


def awaiting_rerun(
    session: Session, phase: Phase, *conditions: ColumnElement[bool]
) -> Sequence[Evaluation]:
    """The results that need a new run and have none under way, unless they are disqualified."""
    query = official_results(phase).with_only_columns(Evaluation, maintain_column_froms=True)
    query = query.where(_IS_DUE, Submission.id.not_in(_BUSY), *conditions)
    return session.scalars(query.order_by(Submission.id)).all()


def blocking_submissions(session: Session, phase: Phase) -> list[int]:
    """The teams' submissions that await a re-run. A baseline has no rank, so never blocks."""
    of_teams = awaiting_rerun(session, phase, Submission.team_id.is_not(None))
    return [evaluation.submission_id for evaluation in of_teams]


def count_unfinished(session: Session, phase: Phase) -> int:
    unfinished = select(func.count(Evaluation.id)).where(Evaluation.state.in_(UNFINISHED))
    return session.execute(
        unfinished.join(Submission).where(Submission.phase_id == phase.id)
    ).scalar_one()
