"""A published ranking stays as it is, and each later change is a revision."""

import io

import pytest

from competition.access.roles import OPERATOR
from competition.backup import back_up_site, restore_site
from competition.base.errors import NotFound
from competition.infrastructure.settings import Settings
from competition.organizing import entrants, judging, phases
from competition.submissions import actions
from competition.tasks.changes import confirm_change
from competition.upgrade.opening import open_platform
from tests.support.scores import add_entry, finish_run, sweep_all
from tests.support.site import CLOSES, Site
from tests.support.upgrades import own_site, upgrade_from

__all__ = ["own_site"]

PERFECT, POOR = 0, 5
A_LEADS, B_LEADS = ["Team A", "Team B"], ["Team B", "Team A"]


def compete(site, results="sealed"):
    site.organize(closes=CLOSES, results=results)
    return add_entry(site, site.member("A"), PERFECT), add_entry(site, site.member("B"), POOR)


@pytest.fixture
def entries(site):
    ids = compete(site)
    site.act(phases.publish_results, "phase-1", CLOSES)
    return ids


def order(site, revision=None):
    return [row.team for row in site.leaderboard(revision=revision).ranked]


def reasons(site):
    return [each.reason for each in site.leaderboard().revisions[1:]]


def test_a_disqualification_and_its_undoing_are_revisions(site, entries):
    sweep_all(site)
    first = site.leaderboard()
    judging.disqualify(site.platform, OPERATOR, entries[0], "It holds the test set.")
    judging.reinstate(site.platform, OPERATOR, entries[0], "It does not.")
    site.act(entrants.disqualify_team, 2, "Two accounts.")
    site.act(entrants.reinstate_team, 2)
    site.member("C"), site.act(entrants.disqualify_team, 3, "It changes no ranking.")
    assert [order(site, n) for n in (2, 3, 4, 5)] == [["Team B"], A_LEADS, ["Team A"], A_LEADS]
    assert reasons(site) == [
        "The organizers disqualified an entry of Team A: It holds the test set.",
        "The organizers reinstated an entry of Team A: It does not.",
        "The organizers disqualified Team B: Two accounts.",
        "The organizers reinstated Team B.",
    ]
    sweep_all(site)
    again = site.leaderboard(revision=1)
    assert (again.rows, again.records, again.chance_95) == (
        first.rows,
        first.records,
        first.chance_95,
    )
    assert site.leaderboard(revision=2).rows[0].worst_rank == 1
    with pytest.raises(NotFound, match="no revision 6"):
        order(site, 6)


def test_a_rerun_is_a_revision_once_it_has_ended(site, entries):
    judging.rerun(site.platform, OPERATOR, entries[1], "Cancelled, so never shown.")
    actions.cancel(site.platform, OPERATOR, entries[1])
    judging.rerun(site.platform, OPERATOR, entries[0], "A worker was faulty.")
    assert (site.leaderboard().is_being_revised, reasons(site)) == (True, [])
    site.work(lambda gap, number: 0.0)
    assert (order(site), order(site, 1)) == (B_LEADS, A_LEADS)
    assert reasons(site) == [
        "The organizers ordered a new run of an entry of Team A: A worker was faulty."
    ]
    assert not site.leaderboard().is_being_revised


def test_a_rerun_with_the_same_score_makes_no_revision(site, entries):
    before = site.leaderboard().rows
    judging.rerun(site.platform, OPERATOR, entries[1])
    finish_run(site, entries[1], POOR)
    sweep_all(site)
    site.member("C"), site.act(entrants.disqualify_team, 3, "It changes no ranking.")
    board = site.leaderboard()
    assert (reasons(site), board.is_being_revised) == ([], False)
    assert [row.tasks for row in board.rows] == [row.tasks for row in before]


def test_new_tasks_reach_the_ranking_only_with_every_new_score(site, entries):
    before = site.leaderboard().rows
    site.act(confirm_change, site.propose(task_b="task_b"), "A task was missing.")
    actions.cancel(site.platform, OPERATOR, entries[0])
    finish_run(site, entries[1], PERFECT)
    site.act(entrants.disqualify_team, 1, "Under review.")
    site.act(entrants.reinstate_team, 1)
    assert order(site) == ["Team B"]  # Team A's only score is from the earlier tasks.
    finish_run(site, entries[0], POOR)
    sweep_all(site)
    assert (order(site), site.leaderboard().tasks) == (B_LEADS, ["task_a", "task_b"])
    assert reasons(site) == [
        "The organizers disqualified Team A: Under review.",
        "The tasks changed: A task was missing.",
        "The organizers reinstated Team A.",
    ]
    for revision, rows in ((1, before), (2, before[1:])):
        earlier = site.leaderboard(revision=revision)
        assert [row.tasks for row in earlier.rows] == [row.tasks for row in rows]
        assert earlier.tasks == ["task_a"]


def test_a_backup_carries_every_revision(site, entries, tmp_path):
    judging.disqualify(site.platform, OPERATOR, entries[0], "Copied")
    back_up_site(site.platform.settings, backup := io.BytesIO())
    settings = Settings(data_dir=tmp_path / "restored")
    restore_site(settings, io.BytesIO(backup.getvalue()), "backup.tar")
    with open_platform(settings) as platform:
        for revision in (1, 2):
            restored = Site(platform, {}).leaderboard(revision=revision)
            assert restored == site.leaderboard(revision=revision)


@pytest.mark.parametrize(
    ("results", "column"), [("sealed", "is_published"), ("live", "is_released")]
)
def test_an_upgrade_freezes_what_was_published_as_it_stood(own_site, results, column):
    site = own_site
    outdated, current = compete(site, results)
    site.act(confirm_change, site.propose(task_a="task_b"))
    actions.cancel(site.platform, OPERATOR, outdated)
    finish_run(site, current, POOR)
    upgrade_from(site, "0005", f"UPDATE phases SET {column} = TRUE")
    board = site.leaderboard()
    assert [(row.rank, row.is_outdated) for row in board.rows] == [(1, True), (2, False)]
    assert [record.team for record in board.records] == ["Team A"]
    assert site.act(judging.rerun_outdated, "phase-1") == [outdated]
    site.work(lambda gap, number: 0.0)
    assert (order(site), order(site, 1)) == (B_LEADS, A_LEADS)
