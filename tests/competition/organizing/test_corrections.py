"""Renaming and locking teams, searching them, changed rules, and rearranging phases and tasks."""

import csv
import io
from datetime import timedelta

import pytest

from competition.access.lookup import find_competition
from competition.access.roles import OPERATOR, visible_competition
from competition.base.errors import Conflict, NotAllowed, NotFound, RescoreRequired
from competition.base.paging import Paging
from competition.organizing import entrants, pages, phases, spreadsheets, task_reuse
from competition.organizing.invitations import accept_invitation, invite, list_invitations
from competition.specs.competition import GrantSettings, PhaseSettings, Rules
from competition.submissions.eligibility import eligibility_in, own_team
from competition.tables import Role
from competition.teams import membership
from competition.teams.rules import accept_rules, rules_history
from tests.support.site import CLOSES, NOON, OPENS


def tasks_by_phase(site):
    with site.platform.reading() as session:
        found = visible_competition(session, OPERATOR, "pgdl").phases
        return {each.slug: [task.shown_name for task in each.scored_tasks] for each in found}


def test_once_teams_are_locked_only_organizers_rename_them_or_let_a_newcomer_in(site):
    site.organize()
    a, b = site.member("A"), site.member("B")
    site.upload(a), site.work()
    with pytest.raises(Conflict, match="already a team named Team B"):
        membership.rename_own_team(site.platform, a, "pgdl", "team  b")
    membership.rename_own_team(site.platform, a, "pgdl", "TEAM a")
    assert site.leaderboard().ranked[0].team == "TEAM a"
    site.organize(settings={"teams_lock": OPENS})
    invitation, newcomer = site.read(own_team, a, "pgdl").invitation, site.user("c")
    for change in (
        lambda: membership.rename_own_team(site.platform, a, "pgdl", "Other"),
        lambda: membership.leave_team(site.platform, b, "pgdl"),
        lambda: membership.join_team(site.platform, newcomer, invitation, accepts_rules=True),
        lambda: membership.create_team(site.platform, newcomer, "pgdl", "Late"),
    ):
        with pytest.raises(NotAllowed, match="Teams were locked on 2020-07-15"):
            change()
    site.act(entrants.rename_team, 1, "Corrected")
    site.act(invite, [newcomer.email], Role.PARTICIPANT)
    (sent,) = site.read(list_invitations, OPERATOR, "pgdl", Paging()).items
    accept_invitation(site.platform, newcomer, sent.token)
    membership.create_team(site.platform, newcomer, "pgdl", "Team A")
    assert site.leaderboard().ranked[0].team == "Corrected"


def test_organizers_search_teams_approve_many_and_see_all_extensions(site):
    site.organize(closes=CLOSES, settings={"registration": "approval"})
    site.member("A", "Émile 100%"), site.member("B"), site.member("C")

    def found(search):
        query = entrants.TeamQuery(search=search)
        return [team.id for team in site.read(entrants.list_teams, OPERATOR, "pgdl", query).items]

    assert [found(each) for each in ("éMILE", "%", "B@EXAMPLE", "nobody")] == [[1], [1], [2], []]
    with pytest.raises(NotFound):
        site.act(entrants.approve_members, [1, 9])
    assert site.act(entrants.approve_members, [1, 2, 2]) == 2
    site.act(entrants.grant, 2, "phase-1", GrantSettings(closes=CLOSES + timedelta(days=1)))
    site.act(entrants.grant, 1, "phase-1", GrantSettings())
    grants = site.read(entrants.list_grants, OPERATOR, "pgdl", Paging()).items
    assert [grant.team.name for grant in grants] == ["Team B"]


def test_changed_rules_must_be_accepted_again_and_accepted_texts_are_kept(site):
    def set_rules(markdown):
        site.act(pages.save_rules, Rules(markdown=markdown))

    site.organize()
    set_rules("A draft that nobody saw."), set_rules("Be fair.")
    member = site.user("a")
    with pytest.raises(Conflict, match="changed since this page"):
        membership.create_team(
            site.platform, member, "pgdl", "A", accepts_rules=True, rules_version=1
        )
    membership.create_team(site.platform, member, "pgdl", "A", accepts_rules=True, rules_version=2)
    set_rules("Be\nfair. <!-- A note -->")
    site.upload(member)
    set_rules("Be kind.")
    assert (
        "rules have changed" in site.read(eligibility_in, member, "pgdl", "phase-1", NOON).obstacle
    )
    with pytest.raises(NotAllowed, match="rules have changed"):
        site.upload(member)
    accept_rules(site.platform, member, "pgdl", 3)
    site.upload(member)
    assert [
        each.markdown[:7] for each in site.read(rules_history, site.read(find_competition, "pgdl"))
    ] == [
        "Be kind",
        "Be\nfair",
    ]


def test_a_new_phase_takes_its_place_by_date_but_splits_no_carry(site):
    def add(slug, opens):
        site.act(phases.add_phase, PhaseSettings(slug=slug, title=slug, opens=opens))

    site.organize(final={"opens": CLOSES})
    add("early", OPENS - timedelta(days=1))
    assert list(tasks_by_phase(site)) == ["early", "phase-1", "phase-2"]
    site.upload(site.member("A")), site.work(), site.carry()
    add("between", NOON)
    assert list(tasks_by_phase(site)) == ["early", "phase-1", "phase-2", "between"]


def test_a_task_moves_between_phases_after_a_preview_of_the_scores(site):
    site.organize(
        tasks=["task_a", "public"], task_names={"public": "Shown"}, final={"results": "sealed"}
    )
    submission = site.upload(site.member("A"))
    site.work()
    with pytest.raises(RescoreRequired, match=r"(?s)tuned to it.*public is withdrawn"):
        site.act(task_reuse.move_task, 2, "phase-2")
    task_reuse.move_task(site.platform, OPERATOR, "pgdl", 2, "phase-2", may_rescore=True)
    assert tasks_by_phase(site) == {"phase-1": ["task_a"], "phase-2": ["Shown", "task_b"]}
    assert list(site.report(OPERATOR, submission).tasks) == ["task_a"]
    with pytest.raises(Conflict, match="must keep a task"):
        site.act(task_reuse.move_task, 1, "phase-2")


def test_a_benchmark_stays_open_on_the_published_tasks_which_then_stay_hidden(site):
    site.organize(closes=CLOSES, results="sealed", task_names={"task_a": "Shown"})
    member = site.member("A")
    site.upload(member), site.work()
    with pytest.raises(Conflict, match="Publish the results"):
        site.act(task_reuse.open_benchmark, "phase-1", CLOSES)
    site.act(phases.publish_results, "phase-1", CLOSES)
    assert site.act(task_reuse.open_benchmark, "phase-1", CLOSES) == "benchmark"
    site.upload(member, now=CLOSES + timedelta(days=999), phase="benchmark"), site.work()
    assert site.leaderboard(phase="benchmark").ranked[0].tasks == {"Shown": 100}
    assert site.read(eligibility_in, member, "pgdl", "benchmark", CLOSES).left_today == 5
    for action in (task_reuse.open_benchmark, phases.release_tasks):
        with pytest.raises(Conflict, match=r"already|released only once"):
            site.act(action, "phase-1", CLOSES)


def test_the_spreadsheets_have_every_submission_and_every_person(site):
    def rows(export):
        download = site.read(export, site.platform, OPERATOR, "pgdl")
        return list(csv.DictReader(io.StringIO(b"".join(download.chunks).decode("utf-8-sig"))))

    site.organize()
    a, leaver = site.member("A", "=cmd"), site.user("b")
    site.member("C"), site.act(invite, ["d@example.org"], Role.PARTICIPANT)
    membership.join_team(
        site.platform, leaver, site.read(own_team, a, "pgdl").invitation, accepts_rules=True
    )
    site.upload(a), site.work(lambda gap, number: 1)
    membership.leave_team(site.platform, leaver, "pgdl")
    later = NOON.replace(year=2999)
    site.upload(a, now=later), site.baseline(), site.work()
    people = [
        (r["status"], r["phase-1 best_score"], r["phase-1 submitted_at"])
        for r in rows(spreadsheets.people_csv)
    ]
    assert people == [
        ("member", "100.0", later.isoformat()),
        ("left", "0.0", NOON.isoformat()),
        ("member", "", ""),
        ("invited", "", ""),
    ]
    listed = [(r["team"], r["uploader"], r["verdict"]) for r in rows(spreadsheets.submissions_csv)]
    assert listed == [("'=cmd", a.email, "ok")] * 2 + [("", "", "ok")]
