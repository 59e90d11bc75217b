"""A participant's team: forming, describing and leaving it, and the invitations to take part."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import login_required

from competition.access.roles import membership_of, visible_competition
from competition.organizing.invitations import accept_invitation, find_invitation
from competition.submissions.eligibility import own_team
from competition.tables import Competition
from competition.tables.organizers import INVITATION_PATH, Role
from competition.teams import membership
from competition.teams.methods import describe_own_team
from web.context import current_user, db_session, platform, viewer
from web.pages.forms import (
    flash_and_redirect,
    is_checked,
    read_rules_version,
    show_errors_on,
    text,
    typed_method,
)

blueprint = Blueprint("teams", __name__)

_TEAM = "/competitions/<slug:slug>/team"
_INVITATION = "/invitations/<slug:invitation>"
_INVITED = f"{INVITATION_PATH}<slug:token>"


@blueprint.get(_TEAM)
def show(slug: str) -> str:
    competition = visible_competition(db_session(), viewer(), slug)
    has_team = membership_of(db_session(), viewer(), competition)
    team = own_team(db_session(), current_user(), slug) if has_team else None
    return render_template("team.html", competition=competition, team=team)


@blueprint.app_template_global()
def new_team_obstacle(competition: Competition) -> str | None:
    return membership.new_team_obstacle(db_session(), current_user(), competition)


@blueprint.post(_TEAM)
@login_required
@show_errors_on(show)
def create(slug: str) -> ResponseReturnValue:
    membership.create_team(
        platform(),
        current_user(),
        slug,
        text("name"),
        accepts_rules=is_checked("rules"),
        rules_version=read_rules_version(),
    )
    if phase_slug := request.args.get("phase"):
        return flash_and_redirect(None, "submissions.index", slug=slug, phase_slug=phase_slug)
    return flash_and_redirect(None, ".show", slug=slug)


@blueprint.post(f"{_TEAM}/name")
@login_required
@show_errors_on(show)
def rename(slug: str) -> ResponseReturnValue:
    membership.rename_own_team(platform(), current_user(), slug, text("name"))
    return flash_and_redirect("The name is saved.", ".show", slug=slug)


@blueprint.post(f"{_TEAM}/method")
@login_required
@show_errors_on(show)
def describe(slug: str) -> ResponseReturnValue:
    describe_own_team(platform(), current_user(), slug, typed_method())
    return flash_and_redirect("The method is saved.", ".show", slug=slug)


@blueprint.post(f"{_TEAM}/leave")
@login_required
@show_errors_on(show)
def leave(slug: str) -> ResponseReturnValue:
    membership.leave_team(platform(), current_user(), slug)
    return flash_and_redirect("You have left the team.", ".show", slug=slug)


@blueprint.post(f"{_TEAM}/invitation")
@login_required
@show_errors_on(show)
def renew(slug: str) -> ResponseReturnValue:
    membership.renew_invitation(platform(), current_user(), slug)
    return flash_and_redirect("The old link no longer works.", ".show", slug=slug)


@blueprint.get(_INVITATION)
def invitation(invitation: str) -> str:
    team = membership.invited_team(db_session(), viewer(), invitation)
    return render_template("invitation.html", competition=team.competition, team_name=team.name)


@blueprint.post(_INVITATION)
@login_required
@show_errors_on(invitation)
def join(invitation: str) -> ResponseReturnValue:
    slug = membership.join_team(
        platform(),
        current_user(),
        invitation,
        accepts_rules=is_checked("rules"),
        rules_version=read_rules_version(),
    )
    return flash_and_redirect(None, ".show", slug=slug)


@blueprint.get(_INVITED)
def invited(token: str) -> str:
    return render_template(
        "invited.html", invitation=find_invitation(db_session(), viewer(), token)
    )


@blueprint.post(_INVITED)
@login_required
def accept(token: str) -> ResponseReturnValue:
    accepted = accept_invitation(platform(), current_user(), token)
    endpoint = "overview.show" if accepted.role is Role.ORGANIZER else ".show"
    return flash_and_redirect(
        "You have accepted the invitation.", endpoint, slug=accepted.competition.slug
    )
