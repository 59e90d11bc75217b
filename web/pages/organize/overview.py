"""The organizers' pages for a competition: creation, settings, organizers, export, audit log."""

from flask import Response, render_template, session
from flask.typing import ResponseReturnValue

from competition.access.audit import audit_log
from competition.access.roles import organized_competition, require_admin
from competition.organizing import competitions, export, spreadsheets
from competition.organizing.invitations import add_or_invite_organizer
from competition.specs.competition import CompetitionSettings, Draft
from competition.specs.methods import MethodDetail
from competition.tasks.exposure import existing_exposures
from competition.tasks.fitness import fitness_by_task
from web.context import AS_PARTICIPANT, current_user, db_session, platform
from web.pages.forms import (
    flash_and_redirect,
    is_checked,
    paging,
    parse,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.pages.organize.frame import PREFIX, render
from web.pages.times import parse_time
from web.transfers import send

blueprint = signed_in_blueprint("overview")


@blueprint.get("/new-competition")
def new() -> str:
    require_admin(current_user(), "create a competition")
    return render_template("organize/new.html")


@blueprint.post("/new-competition")
@show_errors_on(new)
def create() -> ResponseReturnValue:
    draft = parse(Draft)
    competitions.create_draft(platform(), current_user(), draft)
    return flash_and_redirect(None, ".show", slug=draft.slug)


@blueprint.get(PREFIX)
def show(slug: str) -> str:
    competition = organized_competition(db_session(), current_user(), slug)
    return render(
        "overview.html",
        slug,
        organizers=competitions.list_organizers(db_session(), current_user(), slug),
        details=MethodDetail,
        exposures=existing_exposures(db_session(), competition),
        fitness=fitness_by_task(db_session(), current_user(), slug),
    )


@blueprint.post(PREFIX)
@show_errors_on(show)
def save(slug: str) -> ResponseReturnValue:
    shown = organized_competition(db_session(), current_user(), slug)
    settings = parse(
        CompetitionSettings,
        email_domains=text("email_domains").replace(",", " ").replace(";", " ").split(),
        share_test_shards=is_checked("share_test_shards"),
        private=is_checked("private"),
        **{
            name: text(name).strip() or None
            for name in ("contact_email", "forum_url", "required_of_first")
        },
        teams_lock=parse_time("teams_lock", "zone", shown.teams_lock),
        required_details=[detail for detail in MethodDetail if is_checked(detail)],
        citation_authors=[name for name in text("citation_authors").split(";") if name.strip()],
    )
    competitions.update_settings(platform(), current_user(), slug, settings)
    return flash_and_redirect("Saved.", ".show", slug=slug)


@blueprint.post(f"{PREFIX}/publish")
@show_errors_on(show)
def publish(slug: str) -> ResponseReturnValue:
    competitions.publish_competition(platform(), current_user(), slug)
    return flash_and_redirect("The competition is published.", ".show", slug=slug)


@blueprint.post(f"{PREFIX}/organizers")
@show_errors_on(show)
def add_organizer(slug: str) -> ResponseReturnValue:
    if add_or_invite_organizer(platform(), current_user(), slug, text("email")):
        return flash_and_redirect(None, ".show", slug=slug)
    message = "That address has no account, so it has an invitation."
    return flash_and_redirect(message, "invitations.index", slug=slug)


@blueprint.post(f"{PREFIX}/organizers/<int:user_id>/remove")
@show_errors_on(show)
def remove_organizer(slug: str, user_id: int) -> ResponseReturnValue:
    competitions.remove_organizer(platform(), current_user(), slug, user_id)
    if user_id == current_user().id:
        return flash_and_redirect("You have stepped down.", "home.front")
    return flash_and_redirect(None, ".show", slug=slug)


@blueprint.post(f"{PREFIX}/view")
def switch_view(slug: str) -> ResponseReturnValue:
    session.pop(AS_PARTICIPANT, None)
    organized_competition(db_session(), current_user(), slug)
    if is_checked("as_participant"):
        session[AS_PARTICIPANT] = slug
        return flash_and_redirect(None, "competitions.page", slug=slug, position=0)
    return flash_and_redirect(None, ".show", slug=slug)


@blueprint.get(f"{PREFIX}/competition.yaml")
def export_file(slug: str) -> Response:
    return send(export.export_file(db_session(), platform(), current_user(), slug))


@blueprint.get(f"{PREFIX}/export.zip")
def export_bundle(slug: str) -> Response:
    return send(export.export_bundle(db_session(), platform(), current_user(), slug))


@blueprint.get(f"{PREFIX}/submissions.csv")
def export_submissions(slug: str) -> Response:
    return send(spreadsheets.submissions_csv(db_session(), platform(), current_user(), slug))


@blueprint.get(f"{PREFIX}/people.csv")
def export_people(slug: str) -> Response:
    return send(spreadsheets.people_csv(db_session(), platform(), current_user(), slug))


@blueprint.get(f"{PREFIX}/audit")
def audit(slug: str) -> str:
    return render(
        "audit.html", slug, entries=audit_log(db_session(), current_user(), slug, paging())
    )
