"""Plans what a change of tasks does to a phase's submissions, both to preview and to apply it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.queue.bulk import open_reruns, restart, set_columns
from competition.queue.frameworks import rules_out
from competition.queue.outline import Outline, failed_runs, latest_evaluations, outlines
from competition.specs.manifest import Manifest
from competition.statistics.outdated import MAY_BE_RETRIED, awaiting_rerun
from competition.tables import (
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    Submission,
    TaskRun,
    TaskVersion,
)
from competition.tables.base import among, utc_now
from tasks_data.runtime.frameworks import Framework


@dataclass
class RescoringPlan:
    """The evaluations that a change of tasks affects, by what happens to them.

    `reruns` have a score and run again. `restarts` are under way and start again. `unsupported` are
    of either kind, and are cancelled. `failures` are official failures that the change invalidates,
    and `retries` those of them that have no run under way.

    For each submission with a score or such a failure, `sources` has the id of the evaluation whose
    values are reused.
    """

    reruns: list[Outline] = field(default_factory=list)
    restarts: list[Outline] = field(default_factory=list)
    unsupported: list[Outline] = field(default_factory=list)
    failures: list[Outline] = field(default_factory=list)
    retries: list[Outline] = field(default_factory=list)
    sources: dict[int, int | None] = field(default_factory=dict)


def plan_rescoring(session: Session, phase: Phase, tasks: Mapping[str, Manifest]) -> RescoringPlan:
    """Plan for a phase whose tasks after the change are `tasks`, by name. Writes nothing."""
    scores, unfinished = latest_evaluations(session, phase)
    ruled_out = {each for each in Framework if any(rules_out(t, each) for t in tasks.values())}
    failures = outlines(session, among(Evaluation.id, _failures_to_retry(session, phase, tasks)))
    plan = RescoringPlan(failures=[each for each in failures if each.framework not in ruled_out])
    results = scores | {each.submission_id: each for each in plan.failures}
    for key, evaluation in sorted((results | unfinished).items()):
        if evaluation.framework in ruled_out:
            plan.unsupported.append(evaluation)
            continue
        source: int | None = evaluation.id
        if key not in unfinished:
            (plan.reruns if key in scores else plan.retries).append(evaluation)
        elif evaluation.kind is Kind.SCORED and evaluation.state is not EvaluationState.WAITING:
            plan.restarts.append(evaluation)
        else:  # It takes the tasks as they are when it is scheduled.
            source = evaluation.source_id
        if key in results:
            plan.sources[key] = source
    return plan


def apply_rescoring(session: Session, phase: Phase, plan: RescoringPlan) -> None:
    """Apply a plan that was made in this transaction, after `lock_unfinished`.

    The unsupported get a waiting evaluation like the rest, which scheduling then cancels.
    """
    again = [*plan.reruns, *plan.retries, *plan.restarts, *plan.unsupported]
    results = [each.id for each in again if each.state is EvaluationState.FINISHED]
    idle = (EvaluationState.FINISHED, EvaluationState.WAITING)
    restart(session, phase, {each.id: each.id for each in again if each.state not in idle})
    failures = [each.id for each in plan.failures]
    set_columns(session, among(Evaluation.id, failures), outdated_at=utc_now())
    open_reruns(session, phase, results, skip_trials=True)


def _failures_to_retry(session: Session, phase: Phase, tasks: Mapping[str, Manifest]) -> set[int]:
    """The official results without a score that are to run again on these tasks.

    Those are failures on a model that is now gone or changed, results that await a re-run anyway,
    and uploads that a task had ruled out. For a carried one of the last kind, the next carry
    decides.
    """
    is_unscored = (Evaluation.kind == Kind.SCORED) & Evaluation.score.is_(None)
    found = set(awaiting_rerun(session, phase, is_unscored).values())
    ruled_out = (
        select(Evaluation.id)
        .join(Submission)
        .where(Submission.phase_id == phase.id, Submission.carried_from_id.is_(None))
        .where(Evaluation.is_unsupported, MAY_BE_RETRIED)
    )
    found.update(session.scalars(ruled_out))
    failed = session.execute(
        failed_runs(phase).add_columns(TaskRun.task_version_id, ModelRun.model)
    ).all()
    unchanged = {
        key: unchanged_models(session.get_one(TaskVersion, key), tasks)
        for key in {row.task_version_id for row in failed}
    }
    return found | {row.id for row in failed if row.model not in unchanged[row.task_version_id]}


def unchanged_models(version: TaskVersion, tasks: Mapping[str, Manifest]) -> set[str]:
    """The models of a task's version whose values hold on these tasks."""
    content = tasks.get(version.task.name)
    return content.unchanged_models(Manifest(**version.manifest)) if content else set()
