"""A phase's runtime: its pin, the workers that it leaves out, and changing it."""

from flask.typing import ResponseReturnValue

from competition.access.roles import organized_phase
from competition.base.pin import Pin
from competition.organizing.repinning import RuntimePreview, change_runtime, preview_runtime
from competition.organizing.runtimes import report_runtime
from competition.specs.competition import RuntimeSettings
from competition.statistics.ranking import count_rescoring
from tasks_data.runtime.frameworks import Framework
from web.context import current_user, db_session, fresh_db_session, platform
from web.pages.forms import flash_and_redirect, parse, show_errors_on, signed_in_blueprint, text
from web.pages.organize.frame import PREFIX, render

blueprint = signed_in_blueprint("runtimes", f"{PREFIX}/phases/<slug:phase_slug>/runtime")


@blueprint.get("")
def show(slug: str, phase_slug: str, preview: RuntimePreview | None = None) -> str:
    phase = organized_phase(db_session(), current_user(), slug, phase_slug)
    report = report_runtime(db_session(), current_user(), slug, phase_slug)
    values = {"phase": phase, "report": report, "preview": preview, "frameworks": Framework}
    return render("runtime.html", slug, rescoring=count_rescoring(db_session(), phase), **values)


@blueprint.post("/preview")
@show_errors_on(show)
def preview(slug: str, phase_slug: str) -> str:
    found = preview_runtime(fresh_db_session(), current_user(), slug, phase_slug, _pin_from_form())
    return show(slug, phase_slug, found)


@blueprint.post("")
@show_errors_on(show)
def change(slug: str, phase_slug: str) -> ResponseReturnValue:
    found = change_runtime(
        platform(), current_user(), slug, phase_slug, _pin_from_form(), text("reason")
    )
    count = len(found.rerun) + len(found.restarted)
    message = f"The runtime is pinned. Submissions that run again: {count}."
    return flash_and_redirect(message, ".show", slug=slug, phase_slug=phase_slug)


def _pin_from_form() -> Pin:
    versions = {each: version for each in Framework if (version := text(each).strip())}
    return parse(RuntimeSettings, versions=versions).pin()
