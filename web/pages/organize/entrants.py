"""Teams as organizers see them: approvals, corrections, grants and disqualification."""

from flask import Response, request
from flask.typing import ResponseReturnValue

from competition.access.roles import organized_competition
from competition.base.text import format_utc
from competition.organizing import entrants
from competition.organizing.identical import count_uncompared, identical_programs
from competition.organizing.spreadsheets import participants_csv
from competition.specs.competition import GrantSettings
from competition.specs.methods import Method
from web.context import current_user, db_session, platform
from web.pages.forms import (
    flash_and_redirect,
    paging,
    parse,
    parse_query,
    show_errors_on,
    signed_in_blueprint,
    text,
    typed_method,
)
from web.pages.organize.frame import PREFIX, render
from web.pages.times import parse_time
from web.transfers import send

blueprint = signed_in_blueprint("entrants", PREFIX)

_TEAM = "/teams/<int:team_id>"


@blueprint.get("/teams")
def index(slug: str) -> str:
    query = parse_query(entrants.TeamQuery)
    competition = organized_competition(db_session(), current_user(), slug)
    return render(
        "teams.html",
        slug,
        teams=entrants.list_teams(db_session(), current_user(), slug, query),
        search=query.search,
        pending=entrants.pending_members(db_session(), competition),
    )


@blueprint.get("/extensions")
def grants(slug: str) -> str:
    found = entrants.list_grants(db_session(), current_user(), slug, paging())
    return render("grants.html", slug, grants=found)


@blueprint.get("/identical-programs")
def identical(slug: str) -> str:
    return render(
        "identical.html",
        slug,
        programs=paging().of_list(identical_programs(db_session(), current_user(), slug)),
        uncompared=count_uncompared(db_session(), current_user(), slug),
    )


@blueprint.get("/participants.csv")
def participants(slug: str) -> Response:
    return send(participants_csv(db_session(), platform(), current_user(), slug))


@blueprint.post("/members/<int:member_id>/approve")
@blueprint.post("/members/approve")
@show_errors_on(index)
def approve(slug: str, member_id: int | None = None) -> ResponseReturnValue:
    chosen = parse(
        entrants.Approval, members=[member_id] if member_id else request.form.getlist("members")
    )
    count = entrants.approve_members(platform(), current_user(), slug, chosen.members)
    return flash_and_redirect(f"Approved: {count}.", ".index", slug=slug)


@blueprint.post("/members/<int:member_id>/remove")
@show_errors_on(index)
def remove(slug: str, member_id: int) -> ResponseReturnValue:
    entrants.remove_member(platform(), current_user(), slug, member_id)
    return flash_and_redirect(None, ".index", slug=slug)


@blueprint.get(_TEAM)
def team(slug: str, team_id: int) -> str:
    found = entrants.find_team(db_session(), current_user(), slug, team_id)
    return render("team.html", slug, team=found, method=Method.merged(found.method))


@blueprint.post(f"{_TEAM}/name")
@show_errors_on(team)
def rename(slug: str, team_id: int) -> ResponseReturnValue:
    entrants.rename_team(platform(), current_user(), slug, team_id, text("name"))
    return flash_and_redirect("The name is saved.", ".team", slug=slug, team_id=team_id)


@blueprint.post(f"{_TEAM}/method")
@show_errors_on(team)
def describe(slug: str, team_id: int) -> ResponseReturnValue:
    entrants.describe_team(platform(), current_user(), slug, team_id, typed_method())
    return flash_and_redirect("The method is saved.", ".team", slug=slug, team_id=team_id)


@blueprint.post(f"{_TEAM}/grants/<slug:phase_slug>")
@show_errors_on(team)
def grant(slug: str, team_id: int, phase_slug: str) -> ResponseReturnValue:
    grants = entrants.find_team(db_session(), current_user(), slug, team_id).grants
    shown = next((grant.closes_at for grant in grants if grant.phase_slug == phase_slug), None)
    settings = parse(GrantSettings, closes=parse_time("closes", "zone", shown))
    entrants.grant(platform(), current_user(), slug, team_id, phase_slug, settings)
    until = f" The team may upload until {format_utc(settings.closes)}." if settings.closes else ""
    return flash_and_redirect(f"The grant is saved.{until}", ".team", slug=slug, team_id=team_id)


@blueprint.post(f"{_TEAM}/disqualify")
@show_errors_on(team)
def disqualify(slug: str, team_id: int) -> ResponseReturnValue:
    entrants.disqualify_team(platform(), current_user(), slug, team_id, text("reason"))
    return flash_and_redirect(None, ".team", slug=slug, team_id=team_id)


@blueprint.post(f"{_TEAM}/reinstate")
@show_errors_on(team)
def reinstate(slug: str, team_id: int) -> ResponseReturnValue:
    entrants.reinstate_team(platform(), current_user(), slug, team_id, text("reason"))
    return flash_and_redirect(None, ".team", slug=slug, team_id=team_id)
