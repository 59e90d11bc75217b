"""API routes for a team's history, diagnostics, a task's fitness and the results' fingerprint."""

from api_models.base import ResponseModel
from api_models.submissions import SubmissionSummary
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.results import history
from competition.results.archive import results_fingerprint
from competition.results.diagnostics import task_details
from competition.tasks.fitness import fitness_of
from scoring_program import diagnostics, fitness
from scoring_program.details import ModelDetail
from web.api.routing import COMPETITION, PHASE, SUBMISSION, Routes, caller, optional_caller
from web.context import db_session, platform

routes = Routes("results")


class Attempt(SubmissionSummary):
    tasks: dict[str, float | None]
    is_record: bool


class TaskDetail(ResponseModel):
    task: str
    score: float
    standard_error: float
    chance_95: float | None
    within_chance: bool
    diagnostics: diagnostics.Diagnostics
    models: list[ModelDetail]


class TaskDetails(ResponseModel):
    tasks: list[TaskDetail]


class Fingerprint(ResponseModel):
    fingerprint: str


class TaskFitness(ResponseModel):
    fitness: fitness.Fitness | None


@routes.get(f"{PHASE}/teams/<int:team_id>/history", lists=Attempt)
def team_history(
    slug: str, phase_slug: str, team_id: int, paging: Paging
) -> Paged[history.Attempt]:
    """List your team's submissions with their task scores, the oldest first."""
    phase = visible_phase(db_session(), caller(), slug, phase_slug)
    return paging.of_list(history.team_history(db_session(), caller(), phase, team_id).submissions)


@routes.get(f"{SUBMISSION}/diagnostics", gives=TaskDetails)
def diagnose(submission_id: int) -> dict[str, object]:
    """Read its values and diagnostics on released tasks, or on all for an organizer."""
    return {"tasks": task_details(db_session(), platform().store, caller(), submission_id)}


@routes.get(f"{COMPETITION}/tasks/<int:task_id>/fitness", gives=TaskFitness)
def task_fitness(slug: str, task_id: int) -> dict[str, object]:
    """Read whether a task can separate measures. Null until a worker has examined it."""
    return {"fitness": fitness_of(db_session(), caller(), slug, task_id)}


@routes.get(f"{COMPETITION}/results-fingerprint", gives=Fingerprint, public=True)
def fingerprint(slug: str) -> Fingerprint:
    """Read the fingerprint of results.zip as it is now, for `pgdl verify --fingerprint`."""
    found = results_fingerprint(db_session(), platform(), optional_caller(), slug)
    return Fingerprint(fingerprint=found)
