"""The organizers' pages for phases: settings, carrying entries, publication and release."""

from collections import Counter

from flask import g, request
from flask.typing import ResponseReturnValue

from competition.access.roles import organized_competition, organized_phase
from competition.base.errors import RescoreRequired
from competition.base.text import format_utc
from competition.organizing import carrying, closing, judging, phases
from competition.organizing.carry_plan import Action
from competition.organizing.runtimes import report_runtimes
from competition.organizing.task_reuse import benchmark_of, open_benchmark
from competition.specs.competition import DEFAULT_IF_SEALED, DEFAULT_PER_DAY, PhaseSettings
from competition.statistics.outdated import count_unfinished
from competition.tables import Phase
from competition.teams.quota import describe_limits
from tasks_data.runtime.frameworks import Framework
from web.context import current_user, db_session, fresh_db_session, now, platform
from web.pages.forms import (
    flash_and_redirect,
    is_checked,
    parse,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.pages.organize.frame import PREFIX, render
from web.pages.times import parse_time

blueprint = signed_in_blueprint("phases", PREFIX)

_PHASE = "/phases/<slug:phase_slug>"


@blueprint.get("/phases")
def index(slug: str) -> str:
    competition = organized_competition(db_session(), current_user(), slug)
    return render(
        "phases.html",
        slug,
        runtimes=report_runtimes(db_session(), competition.phases),
        outdated=[
            judging.list_outdated(db_session(), current_user(), slug, phase.slug)
            for phase in competition.phases
        ],
        unfinished=[count_unfinished(db_session(), each) for each in competition.phases],
        uploads=[
            closing.uploads_obstacle(db_session(), each, now()) for each in competition.phases
        ],
        benchmarks=[each.is_published and benchmark_of(each) for each in competition.phases],
        carry_warning=[
            carrying.carry_warning(db_session(), each, now()) for each in competition.phases
        ],
    )


@blueprint.get("/new-phase")
@blueprint.get(_PHASE)
def edit(slug: str, phase_slug: str | None = None) -> str:
    if phase_slug is None:
        settings = PhaseSettings(
            slug="new", title="New", opens=now().replace(second=0, microsecond=0)
        )
        defaults = {"default_per_day": DEFAULT_PER_DAY, "default_if_sealed": DEFAULT_IF_SEALED}
        return render("phase.html", slug, settings=settings, **defaults)
    phase = organized_phase(db_session(), current_user(), slug, phase_slug)
    asks_consent = isinstance(g.get("error"), RescoreRequired)
    return render(
        "phase.html", slug, phase=phase, settings=PhaseSettings.of(phase), asks_consent=asks_consent
    )


@blueprint.post("/new-phase")
@show_errors_on(edit)
def add(slug: str) -> ResponseReturnValue:
    settings = _settings_from_form(None)
    phases.add_phase(platform(), current_user(), slug, settings)
    return flash_and_redirect(
        f"The phase is added. {_describe_saved(slug, settings.slug)}", ".index", slug=slug
    )


@blueprint.post(_PHASE)
@show_errors_on(edit)
def save(slug: str, phase_slug: str) -> ResponseReturnValue:
    settings = _settings_from_form(organized_phase(db_session(), current_user(), slug, phase_slug))
    phases.update_phase(
        platform(), current_user(), slug, phase_slug, settings, may_rescore=is_checked("rescore")
    )
    return flash_and_redirect(
        f"The phase is saved. {_describe_saved(slug, phase_slug)}", ".index", slug=slug
    )


@blueprint.post(f"{_PHASE}/delete")
@show_errors_on(index)
def delete(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.delete_phase(platform(), current_user(), slug, phase_slug)
    return flash_and_redirect("The phase is deleted.", ".index", slug=slug)


@blueprint.post(f"{_PHASE}/close")
@show_errors_on(index)
def close(slug: str, phase_slug: str) -> ResponseReturnValue:
    closing.close_phase(platform(), current_user(), slug, phase_slug, now())
    return _redirect_back("The phase is closed.", slug, phase_slug)


@blueprint.post(f"{_PHASE}/outdated")
@show_errors_on(index)
def rerun_outdated(slug: str, phase_slug: str) -> ResponseReturnValue:
    again = judging.rerun_outdated(platform(), current_user(), slug, phase_slug, text("reason"))
    return _redirect_back(f"Submissions that run again: {len(again)}.", slug, phase_slug)


@blueprint.post(f"{_PHASE}/publish")
@show_errors_on(index)
def publish(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.publish_results(platform(), current_user(), slug, phase_slug, now())
    return flash_and_redirect("The results are published.", ".index", slug=slug)


@blueprint.post(f"{_PHASE}/release")
@show_errors_on(index)
def release(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.release_tasks(platform(), current_user(), slug, phase_slug, now())
    return flash_and_redirect(
        "The tasks are released, and results.zip has their answers and the entries' values.",
        ".index",
        slug=slug,
    )


@blueprint.post(f"{_PHASE}/benchmark")
@show_errors_on(index)
def benchmark(slug: str, phase_slug: str) -> ResponseReturnValue:
    added = open_benchmark(platform(), current_user(), slug, phase_slug, now())
    message = f"The benchmark is open. {_describe_saved(slug, added)}"
    if organized_competition(db_session(), current_user(), slug).teams_lock:
        message += " To let newcomers form teams, clear “Lock teams from” under Settings."
    return flash_and_redirect(message, ".index", slug=slug)


@blueprint.get(f"{_PHASE}/carry")
def preview_carry(slug: str, phase_slug: str) -> str:
    phase = organized_phase(db_session(), current_user(), slug, phase_slug)
    status = carrying.carry_status(db_session(), current_user(), slug, phase_slug, now())
    outdated = judging.list_outdated(db_session(), current_user(), slug, phase_slug)
    return render("carry.html", slug, phase=phase, status=status, outdated=outdated)


@blueprint.post(f"{_PHASE}/carry")
@show_errors_on(index)
def carry(slug: str, phase_slug: str) -> ResponseReturnValue:
    carries = carrying.carry(platform(), current_user(), slug, phase_slug, now())
    counts = Counter(each.action for each in carries)
    message = f"Entries carried forward: {counts[Action.CARRY]}."
    if withdrawn := counts[Action.WITHDRAW]:
        message += f" Withdrawn: {withdrawn}."
    return flash_and_redirect(message, ".index", slug=slug)


def _redirect_back(message: str, slug: str, phase_slug: str) -> ResponseReturnValue:
    if "to_carry" in request.args:
        return flash_and_redirect(message, ".preview_carry", slug=slug, phase_slug=phase_slug)
    return flash_and_redirect(message, ".index", slug=slug)


def _describe_saved(slug: str, phase_slug: str) -> str:
    phase = organized_phase(fresh_db_session(), current_user(), slug, phase_slug)
    end = f"closes on {format_utc(phase.closes_at)}" if phase.closes_at else "has no closing time"
    return (
        f"It opens on {format_utc(phase.opens_at)}, and {end}. "
        f"Submissions for each team: {describe_limits(phase)}."
    )


def _settings_from_form(phase: Phase | None) -> PhaseSettings:
    return parse(
        PhaseSettings,
        opens=parse_time("opens", "opens_zone", phase.opens_at if phase else None),
        closes=parse_time("closes", "zone", phase.closes_at if phase else None),
        takes_uploads=is_checked("takes_uploads"),
        allow_shared_tasks=is_checked("allow_shared_tasks"),
        allow_rebuildable_tasks=is_checked("allow_rebuildable_tasks"),
        frameworks=text("frameworks").split() or list(Framework),
    )
