"""A phase's runtime: its pin, the workers that it leaves out, and changing it."""

from competition.organizing.repinning import RuntimePreview, change_runtime, preview_runtime
from competition.organizing.runtimes import RuntimeReport, report_runtime
from competition.specs.competition import RuntimeSettings
from web.api.routing import PHASE, PublicReason, Routes, caller
from web.context import db_session, fresh_db_session, platform

routes = Routes("runtimes")

_RUNTIME = f"{PHASE}/runtime"


@routes.get(_RUNTIME, gives=RuntimeReport)
def get_runtime(slug: str, phase_slug: str) -> RuntimeReport:
    """Read the phase's pin, how the running workers match it, and the results that differ."""
    return report_runtime(db_session(), caller(), slug, phase_slug)


@routes.post(f"{_RUNTIME}/preview", takes=RuntimeSettings, gives=RuntimePreview)
def preview(slug: str, phase_slug: str, body: RuntimeSettings) -> RuntimePreview:
    """Preview what would run again under this pin. Changes nothing."""
    return preview_runtime(fresh_db_session(), caller(), slug, phase_slug, body.pin())


@routes.put(_RUNTIME, takes=RuntimeSettings, query=PublicReason, gives=RuntimePreview)
def change(
    slug: str, phase_slug: str, body: RuntimeSettings, query: PublicReason
) -> RuntimePreview:
    """Replace the pin, and run again what was computed on another runtime."""
    return change_runtime(platform(), caller(), slug, phase_slug, body.pin(), query.reason)
