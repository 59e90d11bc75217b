"""A submission's values beside the answers, for the tasks that the viewer may see in full."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.visibility import open_submission
from competition.infrastructure.store import FileStore
from competition.results.reports import shown_runs
from competition.statistics.evaluations import reference_of
from competition.statistics.tasks import chance_levels
from competition.tables import ModelRun, User
from scoring_program.details import TaskDetail, hyperparameters_of, model_details
from scoring_program.diagnostics import Diagnostics, diagnose
from tasks_data.reference import Reference


def task_details(
    session: Session,
    store: FileStore,
    viewer: User,
    submission_id: int,
    *,
    as_participant: bool = False,
) -> list[TaskDetail]:
    """A submission's values and diagnostics on each task whose models the viewer may see."""
    submission, visibility = open_submission(
        session, viewer, submission_id, as_participant=as_participant
    )
    runs = shown_runs(submission.official, visibility.of(submission))
    levels = chance_levels(session, [run.task_version_id for run in runs.values()])
    details = []
    for name, run in runs.items():
        if not (visibility.sees_models_of(run.task_version) and run.diagnostics):
            continue
        reference = reference_of(store, run.task_version)
        outcomes = session.execute(
            select(ModelRun.model, ModelRun.value, ModelRun.seconds).filter_by(task_run_id=run.id)
        ).all()
        values = {outcome.model: outcome.value for outcome in outcomes}
        seconds = {outcome.model: outcome.seconds for outcome in outcomes}
        details.append(
            TaskDetail(
                task=name,
                score=run.score or 0,
                standard_error=run.standard_error or 0,
                chance_95=levels.get(run.task_version_id),
                diagnostics=_diagnostics(run.diagnostics, reference, values),
                hyperparameters=hyperparameters_of(reference),
                models=model_details(reference, values, seconds),
                problems=reference.problems,
            )
        )
    return details


def _diagnostics(
    stored: dict[str, Any], reference: Reference, values: Mapping[str, float]
) -> Diagnostics:
    """Parse stored diagnostics, or compute them if an earlier release stored only some."""
    if "negated_score" in stored:
        return Diagnostics.from_json(stored)
    return diagnose(reference, [values[model] for model in reference.models])
