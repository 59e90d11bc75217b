"""Finds the results that have to be computed again.

The causes are a change of the tasks or the runtime, a correction of impossible reference data, and
a platform fault.
"""

from sqlalchemy import ColumnElement, case, exists, false, func, literal, select, update
from sqlalchemy.orm import Session, aliased

from competition.statistics.ranking import (
    IS_OFFICIAL_SCORE,
    IS_OUTDATED,
    current_versions,
    official_results,
)
from competition.tables import UNFINISHED, Evaluation, Phase, Submission, TaskRun
from competition.tables.base import UtcDateTime, utc_now
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing

NEEDS_RERUN = IS_OUTDATED | Evaluation.runtime_differs

_BUSY = select(Evaluation.submission_id).where(Evaluation.state.in_(UNFINISHED)).correlate(None)
_DUPLICATE, _ITS_RESULT = aliased(Submission), aliased(Evaluation)

_HAS_DUPLICATE_WITH_RESULT = exists().where(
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

# Inside a CASE, so that SQLite looks for the duplicates of the few without a score only.
MAY_BE_RETRIED = case(
    (Evaluation.is_official & Evaluation.score.is_(None), ~_HAS_DUPLICATE_WITH_RESULT),
    else_=false(),
)
"""An official result without a score, for which no duplicate stands in."""

_IS_DUE = (NEEDS_RERUN | (Evaluation.verdict == Verdict.PLATFORM_FAULT)) & (
    Evaluation.score.is_not(None) | MAY_BE_RETRIED
)


def mark_outdated(session: Session, phase: Phase) -> None:
    """Set or clear `outdated_at` on the phase's scores. Its unfinished runs must be locked."""
    versions = current_versions(phase)
    on_current = func.count().filter(TaskRun.task_version_id.in_(versions))
    has_all = select((func.count() == len(versions)) & (on_current == len(versions)))
    is_current = has_all.where(TaskRun.evaluation_id == Evaluation.id).scalar_subquery()
    session.execute(
        update(Evaluation)
        .where(Evaluation.submission_id.in_(select(Submission.id).filter_by(phase_id=phase.id)))
        .where(IS_OFFICIAL_SCORE)
        .where(~IS_OUTDATED if phase.unscorable_tasks else is_current == IS_OUTDATED)
        .values(outdated_at=case((~IS_OUTDATED, literal(utc_now(), UtcDateTime)))),
        execution_options={"synchronize_session": False},
    )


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
) -> dict[int, int]:
    """The results that need a new run and have none under way, unless they are disqualified.

    It gives their evaluations' ids, by submission.
    """
    columns = (Submission.id, Evaluation.id)
    query = official_results(phase).with_only_columns(*columns, maintain_column_froms=True)
    query = query.where(_IS_DUE, Submission.id.not_in(_BUSY), *conditions)
    return dict(session.execute(query.order_by(Submission.id)).all())


def blocking_submissions(session: Session, phase: Phase) -> list[int]:
    """The teams' submissions that await a re-run. A baseline has no rank, so never blocks."""
    return list(awaiting_rerun(session, phase, Submission.team_id.is_not(None)))


def count_unfinished(session: Session, phase: Phase) -> int:
    unfinished = select(func.count(Evaluation.id)).where(Evaluation.state.in_(UNFINISHED))
    return session.execute(
        unfinished.join(Submission).where(Submission.phase_id == phase.id)
    ).scalar_one()
