"""Reads a whole phase's evaluations as plain rows, which cost a tenth of loaded objects."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from competition.queue.values import of_task_runs
from competition.statistics.outdated import MAY_BE_RETRIED
from competition.statistics.ranking import IS_OFFICIAL_SCORE, IS_OUTDATED
from competition.tables import (
    UNFINISHED,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    RunState,
    Submission,
    TaskRun,
)
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework


class Outline(NamedTuple):
    """What decides how a change of tasks or of the runtime affects an evaluation."""

    id: int
    submission_id: int
    source_id: int | None
    framework: Framework
    kind: Kind
    state: EvaluationState
    runtime_differs: bool
    is_outdated: bool


def outlines(session: Session, *conditions: ColumnElement[bool]) -> list[Outline]:
    """Those that meet the conditions, in the order of their submissions."""
    query = select(
        *(Evaluation.id, Evaluation.submission_id, Evaluation.source_id, Submission.framework),
        *(Evaluation.kind, Evaluation.state, Evaluation.runtime_differs, IS_OUTDATED),
    )
    query = query.join(Submission).where(*conditions).order_by(Evaluation.submission_id)
    session.flush()
    return list(map(Outline._make, session.connection().execute(query).all()))


def latest_evaluations(
    session: Session, phase: Phase
) -> tuple[dict[int, Outline], dict[int, Outline]]:
    """By submission, the phase's official scores and its unfinished evaluations."""
    is_latest = IS_OFFICIAL_SCORE | Evaluation.state.in_(UNFINISHED)
    scores, unfinished = {}, {}
    for each in outlines(session, Submission.phase_id == phase.id, is_latest):
        if each.state is EvaluationState.FINISHED:
            scores[each.submission_id] = each
        else:
            unfinished[each.submission_id] = each
    return scores, unfinished


def failed_runs(phase: Phase) -> Select[int]:
    """The official failures on a hidden model, each joined to that model's run."""
    failures = (
        select(Evaluation.id)
        .join(Submission)
        .where(Submission.phase_id == phase.id, Evaluation.kind == Kind.SCORED)
        .where(Evaluation.verdict != Verdict.OK, MAY_BE_RETRIED)
    )
    return (
        select(Evaluation.id)
        .select_from(Evaluation)
        .join(TaskRun)
        .join(ModelRun)
        .where(of_task_runs(TaskRun.evaluation_id.in_(failures.correlate(None))))
        .where(ModelRun.state == RunState.DONE, ModelRun.verdict == Evaluation.verdict)
    )
