"""API routes for phases: settings, carrying entries forward, publication and release."""

from pydantic import BaseModel

from api_models.base import ResponseModel
from api_models.competitions import Phase
from competition import tables
from competition.access.roles import visible_phase
from competition.base.paging import Paged, Paging
from competition.organizing import carrying, closing, phases
from competition.specs.competition import PhaseSettings
from web.api.routing import COMPETITION, PHASE, Routes, caller
from web.context import db_session, fresh_db_session, now, platform

routes = Routes("phases")


class RescoreConsent(BaseModel):
    rescore: bool = False


class Carried(ResponseModel):
    entries: list[carrying.Carry]


@routes.post(f"{COMPETITION}/phases", takes=PhaseSettings, gives=Phase, status=201)
def add(slug: str, body: PhaseSettings) -> tables.Phase:
    """Add a phase after the others."""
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
    """Let participants download the phase's tasks."""
    phases.release_tasks(platform(), caller(), slug, phase_slug, now())


@routes.get(f"{PHASE}/carry", lists=carrying.Carry)
def preview_carry(slug: str, phase_slug: str, paging: Paging) -> Paged[carrying.Carry]:
    """Preview which entries would be carried into the next phase."""
    return paging.of_list(carrying.preview_carry(db_session(), caller(), slug, phase_slug, now()))


@routes.post(f"{PHASE}/carry", gives=Carried)
def carry(slug: str, phase_slug: str) -> dict[str, object]:
    """Carry entries into the next phase. Repeating it updates the carried entries."""
    return {"entries": carrying.carry(platform(), caller(), slug, phase_slug, now())}
