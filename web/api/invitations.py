"""The organizers' invitations, to take part or to organize."""

from datetime import datetime

from flask import Response
from pydantic import BaseModel

from api_models.accounts import AcceptedInvitation, Account
from api_models.base import ResponseModel
from competition import tables
from competition.base.paging import Paged, Paging
from competition.organizing import invitations
from competition.organizing.address_lists import read_addresses
from web.api.routing import COMPETITION, Routes, caller
from web.context import db_session, platform, site_url
from web.transfers import send

routes = Routes("invitations")


class Invitees(BaseModel):
    """`addresses` is a list as people write it, such as one address on each line."""

    addresses: str
    role: tables.Role = tables.Role.PARTICIPANT


class Invited(ResponseModel):
    """`skipped` had the role or an invitation already. `headings` are lines with no address."""

    invited: list[str]
    skipped: list[str]
    headings: list[str]


class Invitation(ResponseModel):
    id: int
    email: str
    role: tables.Role
    token: str
    expires_at: datetime
    user: Account | None


@routes.get(f"{COMPETITION}/invitations", lists=Invitation)
def list_invitations(slug: str, paging: Paging) -> Paged[tables.Invitation]:
    """List the invitations. `user` is the account that has accepted one."""
    return invitations.list_invitations(db_session(), caller(), slug, paging)


@routes.get(f"{COMPETITION}/invitations.csv", sends="text/csv")
def links(slug: str) -> Response:
    """Download the open invitations with their links."""
    return send(invitations.invitations_csv(db_session(), platform(), caller(), slug, site_url()))


@routes.post(f"{COMPETITION}/invitations", takes=Invitees, gives=Invited)
def invite(slug: str, body: Invitees) -> Invited:
    """Invite people, who need no account yet."""
    found = read_addresses(body.addresses)
    invited = invitations.invite(platform(), caller(), slug, found.emails, body.role)
    skipped = sorted(set(found.emails).difference(invited))
    return Invited(invited=invited, skipped=skipped, headings=found.headings)


@routes.delete(f"{COMPETITION}/invitations/<int:invitation_id>")
def revoke(slug: str, invitation_id: int) -> None:
    """Revoke an invitation."""
    invitations.revoke_invitation(platform(), caller(), slug, invitation_id)


@routes.post("/invited/<slug:token>", gives=AcceptedInvitation)
def accept(token: str) -> AcceptedInvitation:
    """Accept the organizers' invitation."""
    invitation = invitations.accept_invitation(platform(), caller(), token)
    return AcceptedInvitation(competition=invitation.competition.slug, role=invitation.role.value)
