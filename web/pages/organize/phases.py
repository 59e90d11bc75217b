"""Phases: their terms, carrying entries forward, publication and release."""

from collections import Counter

from flask import g, request
from flask.typing import ResponseReturnValue
from flask_security import current_user

from competition.access.roles import organized_competition, organized_phase
from competition.base.errors import RescoreRequired
from competition.base.text import format_utc
from competition.organizing import carrying, closing, judging, phases
from competition.organizing.runtimes import report_runtimes
from competition.specs.competition import DEFAULT_IF_SEALED, DEFAULT_PER_DAY, PhaseSettings
from competition.tables import Phase
from competition.teams.quota import describe_limits
from tasks_data.runtime.frameworks import Framework
from web.context import db_session, fresh_db_session, now, platform
from web.pages.forms import done, is_ticked, parse, refused_on, signed_in_blueprint, text
from web.pages.organize.frame import PREFIX, render
from web.pages.times import typed_time

blueprint = signed_in_blueprint("phases", PREFIX)

_PHASE = "/phases/<slug:phase_slug>"


@blueprint.get("/phases")
def index(slug: str) -> str:
    competition = organized_competition(db_session(), current_user, slug)
    return render(
        "phases.html",
        slug,
        runtimes=report_runtimes(db_session(), competition.phases),
        outdated=[
            judging.list_outdated(db_session(), current_user, slug, phase.slug)
            for phase in competition.phases
        ],
        uploads=[
            closing.uploads_obstacle(db_session(), each, now()) for each in competition.phases
        ],
        left_behind=[
            carrying.left_behind(db_session(), each, now()) for each in competition.phases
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
    phase = organized_phase(db_session(), current_user, slug, phase_slug)
    asks_consent = isinstance(g.get("refusal"), RescoreRequired)
    return render(
        "phase.html", slug, phase=phase, settings=PhaseSettings.of(phase), asks_consent=asks_consent
    )


@blueprint.post("/new-phase")
@refused_on(edit)
def add(slug: str) -> ResponseReturnValue:
    settings = _typed_terms(None)
    phases.add_phase(platform(), current_user, slug, settings)
    return done(f"The phase is added. {_as_saved(slug, settings.slug)}", ".index", slug=slug)


@blueprint.post(_PHASE)
@refused_on(edit)
def save(slug: str, phase_slug: str) -> ResponseReturnValue:
    settings = _typed_terms(organized_phase(db_session(), current_user, slug, phase_slug))
    phases.update_phase(
        platform(), current_user, slug, phase_slug, settings, may_rescore=is_ticked("rescore")
    )
    return done(f"The phase is saved. {_as_saved(slug, phase_slug)}", ".index", slug=slug)


@blueprint.post(f"{_PHASE}/delete")
@refused_on(index)
def delete(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.delete_phase(platform(), current_user, slug, phase_slug)
    return done("The phase is deleted.", ".index", slug=slug)


@blueprint.post(f"{_PHASE}/close")
@refused_on(index)
def close(slug: str, phase_slug: str) -> ResponseReturnValue:
    closing.close_phase(platform(), current_user, slug, phase_slug, now())
    return _done_in_place("The phase is closed.", slug, phase_slug)


@blueprint.post(f"{_PHASE}/outdated")
@refused_on(index)
def rerun_outdated(slug: str, phase_slug: str) -> ResponseReturnValue:
    again = judging.rerun_outdated(platform(), current_user, slug, phase_slug, text("reason"))
    return _done_in_place(f"Submissions that run again: {len(again)}.", slug, phase_slug)


@blueprint.post(f"{_PHASE}/publish")
@refused_on(index)
def publish(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.publish_results(platform(), current_user, slug, phase_slug, now())
    return done("The results are published.", ".index", slug=slug)


@blueprint.post(f"{_PHASE}/release")
@refused_on(index)
def release(slug: str, phase_slug: str) -> ResponseReturnValue:
    phases.release_tasks(platform(), current_user, slug, phase_slug, now())
    return done("The tasks are released.", ".index", slug=slug)


@blueprint.get(f"{_PHASE}/carry")
def preview_carry(slug: str, phase_slug: str) -> str:
    phase = organized_phase(db_session(), current_user, slug, phase_slug)
    status = carrying.carry_status(db_session(), current_user, slug, phase_slug, now())
    outdated = judging.list_outdated(db_session(), current_user, slug, phase_slug)
    return render("carry.html", slug, phase=phase, status=status, outdated=outdated)


@blueprint.post(f"{_PHASE}/carry")
@refused_on(index)
def carry(slug: str, phase_slug: str) -> ResponseReturnValue:
    carries = carrying.carry(platform(), current_user, slug, phase_slug, now())
    counts = Counter(each.action for each in carries)
    message = f"Entries carried forward: {counts[carrying.Action.CARRY]}."
    if withdrawn := counts[carrying.Action.WITHDRAW]:
        message += f" Withdrawn: {withdrawn}."
    return done(message, ".index", slug=slug)


def _done_in_place(message: str, slug: str, phase_slug: str) -> ResponseReturnValue:
    if "to_carry" in request.args:
        return done(message, ".preview_carry", slug=slug, phase_slug=phase_slug)
    return done(message, ".index", slug=slug)


def _as_saved(slug: str, phase_slug: str) -> str:
    phase = organized_phase(fresh_db_session(), current_user, slug, phase_slug)
    end = f"closes on {format_utc(phase.closes_at)}" if phase.closes_at else "has no closing time"
    return (
        f"It opens on {format_utc(phase.opens_at)}, and {end}. "
        f"Submissions for each team: {describe_limits(phase)}."
    )


def _typed_terms(phase: Phase | None) -> PhaseSettings:
    return parse(
        PhaseSettings,
        opens=typed_time("opens", "opens_zone", phase.opens_at if phase else None),
        closes=typed_time("closes", "zone", phase.closes_at if phase else None),
        takes_uploads=is_ticked("takes_uploads"),
        allow_shared_tasks=is_ticked("allow_shared_tasks"),
        allow_rebuildable_tasks=is_ticked("allow_rebuildable_tasks"),
        frameworks=text("frameworks").split() or list(Framework),
    )
