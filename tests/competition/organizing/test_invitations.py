"""Private competitions, and invitations to take part or to organize."""

import pytest
from sqlalchemy import select, update

from competition.access.roles import is_organizer, visible_competition, visible_competitions
from competition.base.errors import Conflict, NotFound
from competition.organizing import competitions, entrants
from competition.organizing.invitations import accept_invitation, invite, revoke_invitation
from competition.specs.competition import CompetitionSettings
from competition.submissions.eligibility import own_team
from competition.tables import Invitation, Role
from competition.teams.membership import create_team, join_team
from tests.support.mail import link_in
from tests.support.site import OPENS


def token_for(site, email, role=Role.PARTICIPANT):
    assert site.act(invite, [email], role) == [email]
    found = select(Invitation.token).filter_by(email=email, role=role)
    return site.read(lambda session: session.scalar(found))


def sees(site, user):
    return bool(site.read(visible_competitions, user))


def test_only_those_who_accept_an_invitation_see_a_private_competition(site, post):
    site.organize(settings={"private": True, "registration": "approval"})
    guest, stranger = site.user("another-address"), site.user("stranger")
    site.act(invite, ["a@example.org"], Role.PARTICIPANT)
    token = link_in(*post.collect()).rpartition("/")[2]
    assert not (sees(site, None) or sees(site, guest))
    accept_invitation(site.platform, guest, token)
    create_team(site.platform, guest, "pgdl", "Guests")
    team = site.read(own_team, guest, "pgdl")
    assert team.is_approved
    with pytest.raises(NotFound, match="has been used"):
        accept_invitation(site.platform, stranger, token)
    with pytest.raises(NotFound, match="no longer valid"):
        join_team(site.platform, stranger, team.invitation, accepts_rules=True)
    site.act(competitions.update_settings, CompetitionSettings(title="As an older script sends it"))
    assert (sees(site, guest), sees(site, stranger)) == (True, False)
    site.act(entrants.remove_member, 1)
    assert not sees(site, guest)


def test_a_list_can_be_sent_again_and_renews_only_expired_links(site):
    site.organize(settings={"registration": "approval"})
    waiting, old = site.member("A"), token_for(site, "b@example.org")
    accept_invitation(site.platform, waiting, token_for(site, waiting.email))
    assert site.read(own_team, waiting, "pgdl").is_approved
    assert site.act(invite, [waiting.email, "b@example.org"], Role.PARTICIPANT) == []
    with site.platform.writing() as session:
        session.execute(update(Invitation).values(expires_at=OPENS))
    late = site.user("b")
    with pytest.raises(NotFound, match="expired"):
        accept_invitation(site.platform, late, old)
    renewed = token_for(site, late.email)
    site.act(revoke_invitation, 1)
    with pytest.raises(NotFound, match="revoked"):
        accept_invitation(site.platform, late, renewed)


def test_a_co_organizer_needs_no_account_and_leaves_no_link_behind(site):
    site.organize(settings={"draft": True})
    with pytest.raises(Conflict, match="cannot see a draft"):
        site.act(invite, ["a@example.org"], Role.PARTICIPANT)
    token = token_for(site, "o@example.org", Role.ORGANIZER)
    organizer = site.user("o")
    accept_invitation(site.platform, organizer, token)
    assert site.read(is_organizer, organizer, site.read(visible_competition, organizer, "pgdl"))
    spare = token_for(site, "own-second@example.org", Role.ORGANIZER)
    site.act(competitions.remove_organizer, organizer.id)
    for each in (token, spare):
        with pytest.raises(NotFound):
            accept_invitation(site.platform, organizer, each)
