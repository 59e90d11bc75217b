"""API routes for phases: settings, carrying entries forward, publication and release."""

from pydantic import BaseModel

from api_models.base import ResponseModel
from api_models.competitions import Phase
from competition import tables
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.organizing import carrying, closing, phases, task_reuse
from competition.organizing.carry_plan import Carry
from competition.specs.competition import PhaseSettings
from competition.specs.fields import Count
from web.api.routing import COMPETITION, PHASE, RescoreConsent, Routes, caller
from web.context import db_session, fresh_db_session, now, platform

routes = Routes("phases")


class MovedTask(BaseModel):
    task_id: Count


class Carried(ResponseModel):
    entries: list[Carry]


@routes.post(f"{COMPETITION}/phases", takes=PhaseSettings, gives=Phase, status=201)
def add(slug: str, body: PhaseSettings) -> tables.Phase:
    """Add a phase, in the place that its opening gives it."""
    phases.add_phase(platform(), caller(), slug, body)
    return visible_phase(fresh_db_session(), caller(), slug, body.slug)


@routes.put(PHASE, takes=PhaseSettings, query=RescoreConsent, gives=Phase)
def update(slug: str, phase_slug: str, body: PhaseSettings, query: RescoreConsent) -> tables.Phase:
    """Replace a phase's settings, but keep a quota that is left out.

    A device that would run submissions again needs `rescore`.
    """
    phases.update_phase(platform(), caller(), slug, phase_slug, body, may_rescore=query.rescore)
    return visible_phase(fresh_db_session(), caller(), slug, phase_slug)


@routes.delete(PHASE)
def delete(slug: str, phase_slug: str) -> None:
    """Delete a phase that has no submissions."""
    phases.delete_phase(platform(), caller(), slug, phase_slug)


@routes.post(f"{PHASE}/close")
def close(slug: str, phase_slug: str) -> None:
    """End its uploads now, for teams with later deadlines too."""
    closing.close_phase(platform(), caller(), slug, phase_slug, now())


@routes.post(f"{PHASE}/publish")
def publish(slug: str, phase_slug: str) -> None:
    """Freeze the ranking of a phase that is over, and show every score of it."""
    phases.publish_results(platform(), caller(), slug, phase_slug, now())


@routes.post(f"{PHASE}/release")
def release(slug: str, phase_slug: str) -> None:
    """Release the phase's tasks, and put their answers and the entries' values in results.zip."""
    phases.release_tasks(platform(), caller(), slug, phase_slug, now())


@routes.post(f"{PHASE}/benchmark", gives=Phase, status=201)
def open_benchmark(slug: str, phase_slug: str) -> tables.Phase:
    """Open a phase that never closes, on the tasks of this published one."""
    added = task_reuse.open_benchmark(platform(), caller(), slug, phase_slug, now())
    return visible_phase(fresh_db_session(), caller(), slug, added)


@routes.post(f"{PHASE}/tasks", takes=MovedTask, query=RescoreConsent)
def move_task(slug: str, phase_slug: str, body: MovedTask, query: RescoreConsent) -> None:
    """Move a hidden task here from another phase. If either has submissions, it needs `rescore`."""
    task_reuse.move_task(
        platform(), caller(), slug, body.task_id, phase_slug, may_rescore=query.rescore
    )


@routes.get(f"{PHASE}/carry", lists=Carry)
def preview_carry(slug: str, phase_slug: str, paging: Paging) -> Paged[Carry]:
    """Preview which entries would be carried into the next phase."""
    return paging.of_list(carrying.preview_carry(db_session(), caller(), slug, phase_slug, now()))


@routes.post(f"{PHASE}/carry", gives=Carried)
def carry(slug: str, phase_slug: str) -> dict[str, object]:
    """Carry entries into the next phase. Repeating it updates the carried entries."""
    return {"entries": carrying.carry(platform(), caller(), slug, phase_slug, now())}
