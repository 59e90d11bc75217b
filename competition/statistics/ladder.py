"""Decides which submissions are steps of a phase's Ladder.

A team's steps are what the rule gives for its present scores, in the order in which its
submissions were first scored. So they follow a disqualification, a re-run or a change of tasks.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select, true, update
from sqlalchemy.orm import Session, aliased

from competition.infrastructure.platform import Platform
from competition.statistics.evaluations import estimates_of
from competition.statistics.ranking import (
    IS_OUTDATED,
    IS_RERUNNING,
    current_versions,
    scored_submissions,
)
from competition.tables import Evaluation, Phase, Submission, TaskRun
from scoring_program.comparison import Estimate, is_ladder_step


class _ScoredSubmission(NamedTuple):
    submission_id: int
    team_id: int | None
    evaluation_id: int
    is_step: bool | None
    basis: str | None
    is_outdated: bool


def update_ladder(platform: Platform, phase_id: int, of: Submission | None = None) -> bool:
    """Update the decisions, all or those of one submission's team. True if any was due."""
    with platform.reading() as session:
        whose = Submission.team_id == of.team_id if of else true()
        rerunning = _teams_with_reruns(session, phase_id, whose)
        phase, decisions = session.get_one(Phase, phase_id), []
        for ladder in _ladders(session, phase, whose):
            # Comparing old scores with new ones would reveal some that are steps in neither.
            has_outdated = any(scored.is_outdated for scored in ladder)
            versions = _versions(session, ladder) if has_outdated else {}
            if len({tuple(each) for each in versions.values()}) > 1:
                if ladder[0].team_id in rerunning:
                    continue
                current = current_versions(phase)
                ladder = [scored for scored in ladder if versions[scored.evaluation_id] == current]
            decisions += _decide(session, ladder)
    if decisions:
        with platform.writing() as session:
            session.execute(update(Submission), sorted(decisions, key=lambda row: row["id"]))
    return bool(decisions)


def _ladders(
    session: Session, phase: Phase, whose: ColumnElement[bool]
) -> list[list[_ScoredSubmission]]:
    """Each team's scored submissions, in the order of their first scores.

    Each baseline has a list of its own, so it is always a step.
    """
    any_run = aliased(Evaluation)
    first_scored = (
        select(func.min(any_run.finished_at))
        .where(any_run.submission_id == Submission.id, any_run.score.is_not(None))
        .scalar_subquery()
    )
    columns = (Submission.team_id, Evaluation.id, Submission.is_step, Submission.step_basis)
    rows = session.execute(
        scored_submissions(phase)
        .with_only_columns(Submission.id, *columns, IS_OUTDATED, maintain_column_froms=True)
        .where(whose)
        .order_by(first_scored, Submission.id)
    )
    ladders = defaultdict(list)
    for scored in map(_ScoredSubmission._make, rows):
        ladders[scored.team_id or -scored.submission_id].append(scored)
    return list(ladders.values())


def _decide(session: Session, ladder: Sequence[_ScoredSubmission]) -> list[dict[str, Any]]:
    """Decide anew where a decision is missing, or compared evaluations that have been replaced."""
    decisions: list[dict[str, Any]] = []
    estimates: dict[int, Estimate] = {}
    step_id = 0
    for place, scored in enumerate(ladder):
        basis, is_step = f"{scored.evaluation_id} against {step_id}", scored.is_step
        if basis != scored.basis:
            rest = [step_id, *(later.evaluation_id for later in ladder[place:])]
            estimates = estimates or estimates_of(session, rest)
            if {scored.evaluation_id, step_id} - {0} - estimates.keys():
                break
            is_step = is_ladder_step(estimates.get(step_id), estimates[scored.evaluation_id])
            decisions.append({"id": scored.submission_id, "is_step": is_step, "step_basis": basis})
        if is_step:
            step_id = scored.evaluation_id
    return decisions


def _teams_with_reruns(
    session: Session, phase_id: int, whose: ColumnElement[bool]
) -> set[int | None]:
    return set(
        session.scalars(
            select(Submission.team_id)
            .join(Evaluation)
            .where(Submission.phase_id == phase_id, IS_RERUNNING, whose)
            .distinct()
        )
    )


def _versions(session: Session, ladder: Sequence[_ScoredSubmission]) -> dict[int, list[int]]:
    """By evaluation, the ids of the task versions on which it was scored."""
    versions = defaultdict(list)
    for evaluation_id, version_id in session.execute(
        select(TaskRun.evaluation_id, TaskRun.task_version_id)
        .where(TaskRun.evaluation_id.in_([scored.evaluation_id for scored in ladder]))
        .order_by(TaskRun.task_version_id)
    ):
        versions[evaluation_id].append(version_id)
    return versions
