"""A final is published only with the entries that the phase before it now gives."""

from datetime import timedelta

import pytest

from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.organizing import entrants, judging, phases
from competition.submissions import actions
from competition.tasks.changes import confirm_change
from tests.support.scores import add_entry, finish_run, sweep_all, wide_task_files
from tests.support.site import CLOSES, Site
from tests.support.upgrades import own_site, upgrade_from

__all__ = ["own_site", "wide_task_files"]

PERFECT, POOR = 0, 5
FINAL = {"takes_uploads": False}


@pytest.fixture
def user(site):
    site.organize(closes=CLOSES, final=FINAL)
    return site.member("A")


def publish(site):
    site.act(phases.publish_results, "phase-2", CLOSES)
    return sources(site)


def sources(site):
    rows = site.leaderboard(OPERATOR, "phase-2").ranked
    return [site.report(OPERATOR, row.submission_id).carried_from for row in rows]


def carry(site):
    site.carry()
    site.work()


def publish_after_a_new_carry(site):
    with pytest.raises(Conflict, match="Carry entries forward"):
        publish(site)
    carry(site)
    return publish(site)


def test_the_next_best_replaces_a_disqualified_entry(site, user):
    best, second = add_entry(site, user, PERFECT), add_entry(site, user, POOR)
    carry(site)
    judging.disqualify(site.platform, OPERATOR, best, "It holds the test set.")
    assert sources(site) == []
    assert publish_after_a_new_carry(site) == [second]


def test_a_reinstated_team_is_carried(site, user):
    first, second = add_entry(site, user, PERFECT), add_entry(site, site.member("B"), POOR)
    site.act(entrants.disqualify_team, 1, "Under review.")
    carry(site)
    site.act(entrants.reinstate_team, 1)
    assert sorted(publish_after_a_new_carry(site)) == [first, second]


def test_the_earlier_phase_must_be_over_again(site, user):
    add_entry(site, user, POOR)
    carry(site)
    site.organize(closes=CLOSES + timedelta(hours=1), final=FINAL)
    with pytest.raises(Conflict, match="Development has not closed"):
        publish(site)
    better = add_entry(site, user, PERFECT, now=CLOSES)
    site.organize(closes=CLOSES, final=FINAL)
    assert publish_after_a_new_carry(site) == [better]


def test_the_best_on_new_tasks_goes(site, user):
    first, second = add_entry(site, user, PERFECT), add_entry(site, user, POOR)
    carry(site)
    site.act(confirm_change, site.propose(task_a="public"))
    with pytest.raises(Conflict, match="runs in Development are unfinished"):
        publish(site)
    finish_run(site, first, POOR), finish_run(site, second, PERFECT)
    assert publish_after_a_new_carry(site) == [second]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_publishing_a_ladder_does_not_change_what_it_carries(
    own_site, wide_task_files, is_upgraded
):
    site = Site(own_site.platform, wide_task_files)
    site.organize(closes=CLOSES, results="ladder", final=FINAL)
    user = site.member("A")
    step, best = add_entry(site, user, 0.6), add_entry(site, user, 0.59)
    carry(site)
    site.act(phases.publish_results, "phase-1", CLOSES)
    if is_upgraded:
        upgrade_from(site, "0006")
    assert site.leaderboard(OPERATOR).ranked[0].submission_id == best
    judging.rerun(site.platform, OPERATOR, step)
    finish_run(site, step, 0.6)
    assert publish(site) == [step]


def test_copies_follow_their_entry_into_a_published_final(site, user):
    first, second = add_entry(site, user, PERFECT), add_entry(site, site.member("B"), POOR)
    carry(site)
    publish(site)
    judging.disqualify(site.platform, OPERATOR, second + 2, "Its own fault.")
    for entry in (first, second):
        judging.disqualify(site.platform, OPERATOR, entry, "Under review.")
    assert sources(site) == []
    for entry in (first, second):
        judging.reinstate(site.platform, OPERATOR, entry)
    assert (sources(site), site.leaderboard(phase="phase-2").revision) == ([first], 4)


@pytest.mark.parametrize("is_published", [False, True])
def test_a_pick_whose_run_a_disqualification_cut_off_comes_back(site, user, is_published):
    picked = add_entry(site, user, POOR)
    if not is_published:
        add_entry(site, user, PERFECT)
    actions.pick(site.platform, user, picked, is_picked=True)
    site.carry()
    judging.disqualify(site.platform, OPERATOR, picked, "Under review.")
    if is_published:
        assert publish(site) == []
    judging.reinstate(site.platform, OPERATOR, picked)
    site.work()
    sweep_all(site)
    assert publish(site) == [picked]
