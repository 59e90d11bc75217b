"""Scores and how sure they are. `docs/api.md` explains each field."""

from flask import Response

from competition import comparison, history, leaderboard
from competition.access import visible_phase
from competition.browsing import leaderboard_csv
from competition.diagnostics import task_details
from competition.paging import Paged, Paging
from competition.tasks.fitness import fitness_of
from scoring_program import diagnostics, fitness
from web.api.phases import Entry
from web.api.routing import (
    COMPETITION,
    PHASE,
    SUBMISSION,
    Answer,
    PageNumbers,
    Routes,
    caller,
    optional_caller,
)
from web.api.submissions import Summary
from web.context import platform, records
from web.transfers import send

routes = Routes("results")


class Shift(Answer):
    team: str
    before: Entry
    after: Entry
    change: float
    percent_change: float | None


class Comparison(PageNumbers):
    before: str
    after: str
    is_published: bool
    items: list[Shift]


class Attempt(Summary):
    tasks: dict[str, float | None]
    is_record: bool


class ModelDetail(Answer):
    model: str
    value: float
    gap: float
    seconds: float | None
    hyperparameters: dict[str, str]


class TaskDetail(Answer):
    task: str
    score: float
    standard_error: float
    chance_95: float | None
    within_chance: bool
    diagnostics: diagnostics.Diagnostics
    models: list[ModelDetail]


class TaskDetails(Answer):
    tasks: list[TaskDetail]


class TaskFitness(Answer):
    fitness: fitness.Fitness | None


@routes.get(f"{PHASE}/leaderboard.csv", sends="text/csv", public=True)
def export_leaderboard(slug: str, phase_slug: str) -> Response:
    """Download a phase's whole leaderboard."""
    viewer = optional_caller()
    phase = visible_phase(records(), viewer, slug, phase_slug)
    board = leaderboard.leaderboard(records(), viewer, phase)
    return send(leaderboard_csv(board, f"{slug}-{phase_slug}-leaderboard.csv"))


@routes.get(f"{PHASE}/comparison", query=Paging, gives=Comparison, public=True)
def compare(slug: str, phase_slug: str, query: Paging) -> dict[str, object]:
    """Set a phase's scores against those of the phase before it."""
    viewer = optional_caller()
    phase = visible_phase(records(), viewer, slug, phase_slug)
    found = comparison.compare_phases(records(), viewer, phase)
    return vars(found) | vars(query.of_list(found.shifts))


@routes.get(f"{PHASE}/teams/<int:team_id>/history", lists=Attempt)
def team_history(
    slug: str, phase_slug: str, team_id: int, paging: Paging
) -> Paged[history.Attempt]:
    """List your team's submissions with their task scores, the oldest first."""
    phase = visible_phase(records(), caller(), slug, phase_slug)
    return paging.of_list(history.team_history(records(), caller(), phase, team_id).submissions)


@routes.get(f"{SUBMISSION}/diagnostics", gives=TaskDetails)
def diagnose(submission_id: int) -> dict[str, object]:
    """Read its values and diagnostics on released tasks, or on all for an organizer."""
    return {"tasks": task_details(records(), platform().store, caller(), submission_id)}


@routes.get(f"{COMPETITION}/tasks/<int:task_id>/fitness", gives=TaskFitness)
def task_fitness(slug: str, task_id: int) -> dict[str, object]:
    """Read whether a task can separate measures. Null until a worker has examined it."""
    return {"fitness": fitness_of(records(), caller(), slug, task_id)}
