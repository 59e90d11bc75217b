"""Inviting people from a pasted or an uploaded list."""

from flask import Response, request
from flask.typing import ResponseReturnValue

from competition.access.roles import organized_competition
from competition.base.errors import RequestError
from competition.organizing import invitations
from competition.organizing.address_lists import AddressList, read_address_file, read_addresses
from competition.tables import Role
from tasks_data.base.errors import listing
from web.context import current_user, db_session, platform, site_url
from web.pages.forms import flash_and_redirect, paging, show_errors_on, signed_in_blueprint, text
from web.pages.organize.frame import PREFIX, render
from web.transfers import send

blueprint = signed_in_blueprint("invitations", PREFIX)


@blueprint.get("/invitations")
def index(slug: str) -> str:
    found = invitations.list_invitations(db_session(), current_user(), slug, paging())
    return render("invitations.html", slug, invitations=found)


@blueprint.post("/invitations")
@show_errors_on(index)
def invite(slug: str) -> ResponseReturnValue:
    organized_competition(db_session(), current_user(), slug)
    found = _list_from_form()
    role = Role.ORGANIZER if text("role") == Role.ORGANIZER else Role.PARTICIPANT
    invited = invitations.invite(platform(), current_user(), slug, found.emails, role)
    message = f"Invited: {len(invited)}."
    if skipped := len(found.emails) - len(invited):
        message += f" Invited or joined before: {skipped}."
    if found.headings:
        message += f" Read as a heading: {listing(found.headings, 3)}"
    return flash_and_redirect(message, ".index", slug=slug)


@blueprint.get("/invitations.csv")
def links(slug: str) -> Response:
    return send(
        invitations.invitations_csv(db_session(), platform(), current_user(), slug, site_url())
    )


@blueprint.post("/invitations/<int:invitation_id>/revoke")
@show_errors_on(index)
def revoke(slug: str, invitation_id: int) -> ResponseReturnValue:
    invitations.revoke_invitation(platform(), current_user(), slug, invitation_id)
    return flash_and_redirect("The invitation is revoked.", ".index", slug=slug)


def _list_from_form() -> AddressList:
    file = request.files.get("file")
    if not (file and file.filename):
        return read_addresses(text("addresses"))
    if text("addresses").strip():
        raise RequestError("Paste a list or choose a file, but not both.")
    return read_address_file(file.read(), file.filename)
