"""Plans what a change of tasks does to a phase's submissions, both to preview and to apply it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from competition.base.pin import Pin
from competition.queue.frameworks import rules_out
from competition.queue.pinning import count_values
from competition.queue.scheduling import reusable_outcomes
from competition.queue.stages import cancel_unsupported, open_evaluation, restart
from competition.specs.manifest import Manifest
from competition.statistics.outdated import HAS_DUPLICATE_WITH_RESULT, awaiting_rerun
from competition.tables import (
    UNFINISHED,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    Submission,
    TaskRun,
    TaskVersion,
)
from competition.tables.base import utc_now
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework


@dataclass
class RescoringPlan:
    """The evaluations that a change of tasks affects, by what happens to them.

    `reruns` have a score and run again. `restarts` are under way and start again. `unsupported` are
    of either kind, and are cancelled. `failures` are official failures that the change invalidates,
    and `retries` those of them that have no run under way.

    For each submission with a score or such a failure, `sources` has the evaluation whose values
    are reused, and `missing` how many more are needed. `lost` counts the values that the other
    submissions lose.
    """

    reruns: list[Evaluation] = field(default_factory=list)
    restarts: list[Evaluation] = field(default_factory=list)
    unsupported: list[Evaluation] = field(default_factory=list)
    failures: list[Evaluation] = field(default_factory=list)
    retries: list[Evaluation] = field(default_factory=list)
    sources: dict[int, Evaluation | None] = field(default_factory=dict)
    missing: dict[int, int] = field(default_factory=dict)
    lost: int = 0

    @property
    def models_to_run(self) -> int:
        return sum(self.missing.values()) + self.lost


def plan_rescoring(session: Session, phase: Phase, tasks: Mapping[str, Manifest]) -> RescoringPlan:
    """Plan for a phase whose tasks after the change are `tasks`, by name. Writes nothing."""
    of_phase = Submission.phase_id == phase.id
    is_score = Evaluation.is_official & (Evaluation.verdict == Verdict.OK)
    evaluations = session.scalars(
        select(Evaluation)
        .join(Submission)
        .where(of_phase, is_score | Evaluation.state.in_(UNFINISHED))
        .options(selectinload(Evaluation.submission), selectinload(Evaluation.task_runs))
        .order_by(Submission.id)
    ).all()
    scores = {each.submission_id: each for each in evaluations if each.verdict}
    unfinished = {each.submission_id: each for each in evaluations if not each.verdict}
    pin, values = phase.runtime.pin, count_values(session, of_phase, is_score)
    on_pin = {each.id for each in scores.values() if all(map(pin.covers, values[each.id]))}
    reuse, plan = _ReusableValues(session, tasks, pin, on_pin), RescoringPlan()
    ruled_out = {each for each in Framework if any(rules_out(t, each) for t in tasks.values())}
    all_models = sum(len(content.models) for content in tasks.values())
    plan.failures = [
        each
        for each in _failures_to_retry(session, phase, tasks)
        if each.submission.framework not in ruled_out
    ]
    results = scores | {each.submission_id: each for each in plan.failures}
    for key, evaluation in sorted((results | unfinished).items()):
        if evaluation.submission.framework in ruled_out:
            plan.unsupported.append(evaluation)
            continue
        source: Evaluation | None = evaluation
        if evaluation.verdict:
            (plan.reruns if key in scores else plan.retries).append(evaluation)
        elif evaluation.kind is Kind.SCORED and evaluation.state is not EvaluationState.WAITING:
            plan.restarts.append(evaluation)
        else:  # It takes the tasks as they are when it is scheduled.
            source = session.get(Evaluation, evaluation.source_id or 0)
        if key in results:
            plan.sources[key], plan.missing[key] = source, all_models - reuse.count(source)
        elif source is evaluation:
            plan.lost += reuse.count_lost(evaluation)
    return plan


def apply_rescoring(session: Session, plan: RescoringPlan) -> None:
    """Apply a plan that was made in this transaction, after `lock_unfinished`."""
    for evaluation in plan.unsupported:
        submission = evaluation.submission
        if evaluation.verdict:
            evaluation = open_evaluation(session, submission, Kind.SCORED, is_official=False)
        session.expire(submission, ["evaluations"])
        cancel_unsupported(session, evaluation)
    for evaluation in plan.restarts:
        restart(session, evaluation)
    for failure in plan.failures:
        failure.outdated_at = utc_now()
    for last in (*plan.reruns, *plan.retries):
        open_evaluation(session, last.submission, Kind.SCORED, is_official=False, source=last)


def _failures_to_retry(
    session: Session, phase: Phase, tasks: Mapping[str, Manifest]
) -> list[Evaluation]:
    """The official results without a score that are to run again on these tasks.

    Those are failures on a model that is now gone or changed, results that await a re-run anyway,
    and uploads that a task had ruled out. For a carried one of the last kind, the next carry
    decides.
    """
    is_scored_run = Evaluation.kind == Kind.SCORED
    found = set(awaiting_rerun(session, phase, is_scored_run, Evaluation.score.is_(None)))
    unscored = (
        select(Evaluation)
        .join(Submission)
        .where(Submission.phase_id == phase.id, Evaluation.is_official, ~HAS_DUPLICATE_WITH_RESULT)
    )
    ruled_out = unscored.where(Evaluation.is_unsupported, Submission.carried_from_id.is_(None))
    found.update(session.scalars(ruled_out))
    failed_models = (
        unscored.join(TaskRun)
        .join(TaskVersion)
        .join(ModelRun)
        .add_columns(TaskVersion, ModelRun.model)
        .where(is_scored_run, Evaluation.verdict != Verdict.OK)
        .where(ModelRun.verdict == Evaluation.verdict)
    )
    for failure, version, model in session.execute(failed_models).all():
        content = tasks.get(version.task.name)
        if content is None or model not in content.unchanged_models(Manifest(**version.manifest)):
            found.add(failure)
    return sorted(found, key=lambda each: each.submission_id)


class _ReusableValues:
    """Counts the values that `competition.queue.scheduling` will take over from an evaluation."""

    def __init__(
        self, session: Session, tasks: Mapping[str, Manifest], pin: Pin, on_pin: set[int]
    ) -> None:
        self._session, self._tasks, self._pin, self._on_pin = session, tasks, pin, on_pin
        self._by_version: dict[int, int] = {}

    def count(self, source: Evaluation | None) -> int:
        return sum(map(self._count, source.task_runs)) if source else 0

    def count_lost(self, evaluation: Evaluation) -> int:
        """How many of its values must be computed again, for models that the phase keeps."""
        have = sum(
            model.verdict is Verdict.OK and model.model in content.models
            for run in evaluation.task_runs
            if (content := self._tasks.get(run.task_version.task.name))
            for model in run.model_runs
        )
        return have - self.count(evaluation)

    def _count(self, run: TaskRun) -> int:
        # All complete scores on the pin give the same count, so their values need not be read.
        is_typical = run.evaluation_id in self._on_pin
        if is_typical and run.task_version_id in self._by_version:
            return self._by_version[run.task_version_id]
        content = self._tasks.get(run.task_version.task.name)
        count = len(reusable_outcomes(self._session, run, content, self._pin)) if content else 0
        if is_typical:
            self._by_version[run.task_version_id] = count
        return count
