from datetime import UTC, datetime

import pytest

from competition.base.errors import Conflict, NotAllowed, NotFound, OverQuota, RequestError
from competition.organizing import entrants
from competition.submissions.eligibility import eligibility_in, own_team
from competition.tables import User
from competition.teams.membership import create_team, join_team, leave_team, renew_invitation
from tests.support.site import NOON


def join(site, user, member):
    invitation = site.read(own_team, member, "pgdl").invitation
    join_team(site.platform, user, invitation, accepts_rules=True)
    return user


def left(site, user):
    return site.read(eligibility_in, user, "pgdl", "phase-1", NOON).left


def test_an_invitation_fills_a_team_up_to_its_limit(site):
    site.organize(settings={"max_team_size": 2})
    founder = site.member("A")
    mate = join(site, site.user("mate"), founder)
    assert site.report(mate, site.upload(founder)).team == "Team A"
    with pytest.raises(Conflict, match="full: the limit is 2"):
        join(site, site.user("third"), founder)
    with pytest.raises(Conflict, match="already in the team Team A"):
        join(site, mate, site.member("B"))


def test_a_link_ends_when_it_is_replaced_or_someone_leaves(site):
    site.organize()
    founder, stranger = site.member("A"), site.user("stranger")
    mate = join(site, site.user("mate"), founder)
    submission = site.upload(founder)
    for change, user in ((renew_invitation, founder), (leave_team, mate)):
        old = site.read(own_team, founder, "pgdl").invitation
        change(site.platform, user, "pgdl")
        with pytest.raises(NotFound, match="no longer valid"):
            join_team(site.platform, stranger, old, accepts_rules=True)
    with pytest.raises(NotFound):
        site.report(mate, submission)


def test_no_move_between_teams_refills_a_quota(site):
    site.organize(max_submissions=3)
    a, b = site.member("A"), site.member("B")
    site.upload(a), site.upload(a), site.upload(b)
    leave_team(site.platform, a, "pgdl")
    create_team(site.platform, a, "pgdl", "Fresh start")
    assert left(site, a) == 1
    leave_team(site.platform, a, "pgdl")
    join(site, a, b)
    assert left(site, b) == 0
    leave_team(site.platform, a, "pgdl")
    with pytest.raises(OverQuota):
        site.upload(b)


def test_what_a_team_sends_after_someone_left_does_not_follow_them(site):
    site.organize(max_submissions=3)
    founder = site.member("A")
    mate = join(site, site.user("mate"), founder)
    site.upload(founder)
    leave_team(site.platform, mate, "pgdl")
    site.upload(founder, datetime(2999, 1, 1, tzinfo=UTC))
    create_team(site.platform, mate, "pgdl", "Team B")
    assert left(site, mate) == 2
    leave_team(site.platform, mate, "pgdl")
    assert left(site, join(site, mate, founder)) == 1


def test_only_an_unused_team_gives_up_its_name(site):
    site.organize()
    user = site.member("A")
    leave_team(site.platform, user, "pgdl")
    create_team(site.platform, user, "pgdl", "Team A")
    site.upload(user)
    leave_team(site.platform, user, "pgdl")
    with pytest.raises(Conflict, match="already a team"):
        create_team(site.platform, user, "pgdl", "Team A")


def test_rules_must_be_accepted(site):
    site.organize(settings={"rules": "Be fair."})
    user = site.user("a")
    with pytest.raises(RequestError, match="Accept the rules"):
        create_team(site.platform, user, "pgdl", "Team A")
    create_team(site.platform, user, "pgdl", "Team A", accepts_rules=True)
    assert site.upload(user)


def test_until_approved_a_person_neither_uploads_nor_sees_the_team(site):
    site.organize()
    founder, admin = site.member("A"), site.user("admin", is_admin=True)
    submission = site.upload(founder)
    site.organize(settings={"registration": "approval"})
    mate = join(site, site.user("mate"), founder)
    with pytest.raises(NotAllowed, match="yet to approve"):
        site.upload(mate)
    with pytest.raises(NotFound):
        site.report(mate, submission)
    assert site.read(own_team, mate, "pgdl").invitation is None
    (team,) = site.read(entrants.list_teams, admin, "pgdl", entrants.TeamQuery()).items
    site.act(entrants.approve_members, [team.members[1].id])
    assert site.upload(mate)
    site.act(entrants.remove_member, team.members[1].id)
    with pytest.raises(NotAllowed, match="with a team"):
        site.upload(mate)


def test_a_domain_lets_in_only_its_own_confirmed_addresses(site):
    site.organize(settings={"registration": "domains", "email_domains": ["@Example.org"]})

    def is_let_in(email, is_confirmed=True):
        user = User(email=email, name="P", password="", is_confirmed=is_confirmed)
        with site.platform.writing() as session:
            session.add(user)
        create_team(site.platform, user, "pgdl", email)
        return site.read(own_team, user, "pgdl").is_approved

    assert is_let_in("a@example.org") and is_let_in("b@lab.example.org")
    assert not is_let_in("c@example.org", is_confirmed=False)
    for outsider in ("d@notexample.org", "e@example.org.example.net"):
        with pytest.raises(NotAllowed, match=r"addresses at example\.org"):
            is_let_in(outsider)
