"""Downloading one's data, and deleting one's account."""

import io
import json
from collections import defaultdict
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from competition.access.audit import audit_log, audited_transaction
from competition.access.roles import OPERATOR
from competition.access.team_sentences import TeamSentence
from competition.accounts.logins import Proof
from competition.accounts.preferences import choose_topics
from competition.accounts.tokens import issue_token, token_owner
from competition.accounts.users import create_user
from competition.base.errors import Conflict, RequestError
from competition.base.paging import Paging
from competition.organizing import competitions, entrants, phases
from competition.organizing.invitations import invite
from competition.privacy.deletion import delete_account
from competition.privacy.own_data import download_own_data
from competition.specs.methods import Method
from competition.submissions import actions
from competition.submissions.eligibility import own_team
from competition.tables import Role, Table
from competition.tables.base import utc_now
from competition.teams import membership
from competition.teams.methods import describe_own_team
from tests.support.site import CLOSES, MEASURE


def everything_stored(site):
    with site.platform.reading() as session:
        return repr([session.execute(select(t)).all() for t in Table.metadata.sorted_tables])


def delete(site, user):
    delete_account(site.platform, user, Proof("", "192.0.2.1", utc_now()))


def test_a_deleted_account_leaves_the_ranking_whole_and_no_trace_of_the_person(site):
    site.organize(closes=CLOSES, settings={"registration": "approval"})
    site.act(invite, ["zelda@example.org"], Role.PARTICIPANT)
    person, other = site.member("Zelda", "Zelda's first"), site.member("B")
    site.act(entrants.approve_members, [1, 2])
    submission = site.upload(person, filename="zelda.py")
    site.upload(other), site.work()
    describe_own_team(site.platform, person, "pgdl", Method(affiliations="Zelda's lab"))
    actions.describe(site.platform, person, submission, Method(description="By Zelda"))
    choose_topics(site.platform, person.email, [])
    token = issue_token(site.platform, person.email, "Zelda's laptop")
    site.act(phases.publish_results, "phase-1", CLOSES)
    site.act(entrants.disqualify_team, 1, "A mistake"), site.act(entrants.reinstate_team, 1)
    membership.rename_own_team(site.platform, person, "pgdl", "Zelda (second)")
    membership.create_team(site.platform, site.user("c"), "pgdl", "Anonymous team 1")
    before = site.leaderboard()
    delete(site, person)
    after = site.leaderboard()
    assert [(row.rank, row.score) for row in after.rows] == [(r.rank, r.score) for r in before.rows]
    assert [row.team for row in after.rows] == ["Anonymous team 1", "Team B"]
    assert after.revisions[1].reason == "The organizers disqualified Anonymous team 1: A mistake"
    assert site.report(OPERATOR, submission).authors == ["Deleted account"]
    assert "zelda" not in everything_stored(site).lower()
    assert site.read(token_owner, token) is None
    site.user("zelda")


def test_only_the_deleted_teams_own_mentions_are_rewritten(site):
    site.organize(closes=CLOSES)
    deep, rival, words = (
        site.member("A", "Deep"),
        site.member("B", "Deep: Thought"),
        site.member("C", "results"),
    )
    site.upload(rival), site.work()
    site.act(phases.publish_results, "phase-1", CLOSES)
    site.act(entrants.disqualify_team, 2, "Deep fraud")
    before = site.leaderboard().revisions
    delete(site, deep), delete(site, words)
    assert site.leaderboard().revisions == before
    assert "Disqualified Deep: Thought: Deep fraud" in everything_stored(site)


def test_every_sentence_loses_the_deleted_teams_name_and_no_other_text(site):
    def sentences(team):
        fields = defaultdict(lambda: "x", email="b@example.org", team=team, new_team=team)
        written = [each.format_map(fields) for each in TeamSentence]
        return [f"{each}." if each.endswith(team) else each for each in written]

    site.organize()
    person, rival = site.member("A", "submission 5"), "Zelda to Zelda"
    site.member("B", rival)
    membership.rename_own_team(site.platform, person, "pgdl", "Zelda")
    others = [*sentences(rival), "Reinstated submission 5.", "Removed the page A from Zelda."]
    with audited_transaction(site.platform, OPERATOR, "pgdl") as transaction:
        for action in sentences("Zelda") + others:
            transaction.record(action)
    delete(site, person)
    expected = [*sentences("Anonymous team 1"), *others, "Deleted their account."]
    log = site.read(audit_log, OPERATOR, "pgdl", Paging(per_page=len(expected))).items
    assert [entry.action for entry in reversed(log)] == expected


def test_an_address_that_returns_to_a_competition_for_its_domain_needs_approval(site):
    site.organize(settings={"registration": "domains", "email_domains": ["example.org"]})
    delete(site, site.member("A"))
    approved = [site.read(own_team, site.member(each), "pgdl").is_approved for each in "AB"]
    assert approved == [False, True]


def test_a_team_keeps_its_name_while_it_has_anyone_else(site):
    site.organize()
    a, b = site.member("A"), site.user("b")
    membership.join_team(
        site.platform, b, site.read(own_team, a, "pgdl").invitation, accepts_rules=True
    )
    site.upload(a), site.work()
    delete(site, a)
    assert (site.leaderboard().ranked[0].team, site.read(own_team, b, "pgdl").members) == (
        "Team A",
        ["b"],
    )
    delete(site, b)
    assert site.leaderboard().ranked[0].team == "Anonymous team 1"


def test_deleting_needs_the_password_and_leaves_someone_in_charge(site):
    site.organize()
    with pytest.raises(RequestError, match="password is wrong"):
        delete(site, create_user(site.platform, "a@example.org", "A", "two words"))
    with pytest.raises(Conflict, match="only administrator"):
        delete(site, site.user("admin", is_admin=True))
    organizer = site.user("o")
    site.act(competitions.add_organizer, organizer.email)
    with pytest.raises(Conflict, match="only organizer of Predicting"):
        delete(site, organizer)


@pytest.mark.parametrize(("results", "score"), [("live", 100), ("sealed", None)])
def test_ones_data_has_ones_uploads_and_no_hidden_score(site, results, score):
    site.organize(results=results)
    person = site.member("A")
    site.upload(person, content=MEASURE), site.upload(site.member("B")), site.work()
    download = site.read(download_own_data, site.platform.store, person)
    archive = ZipFile(io.BytesIO(b"".join(download.chunks)))
    assert archive.namelist() == ["account.json", "submissions/1.zip"]
    assert ZipFile(archive.open("submissions/1.zip")).read("complexity.py") == MEASURE
    data = json.loads(archive.read("account.json"))
    assert (data["email"], data["teams"][0]["team"]) == (person.email, "Team A")
    assert [each["score"] for each in data["submissions"]] == [score]
