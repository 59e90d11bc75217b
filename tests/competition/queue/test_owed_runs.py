"""No team is left out of a ranking by a fault of ours, or by a task that is gone."""

import pytest

from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.organizing import judging, phases
from competition.submissions import actions
from competition.tasks import changes
from competition.tasks.preview import preview_change
from ingestion_program.contract.verdicts import Verdict
from tests.support.scores import add_entry
from tests.support.site import CLOSES, MEASURE


def fault(site):
    while claim := site.claim():
        site.answer(claim, Verdict.PLATFORM_FAULT)


def publish(site, phase="phase-1"):
    site.act(phases.publish_results, phase, CLOSES)
    return [row.team for row in site.leaderboard(phase=phase).ranked]


def preview(site, change_id):
    with site.platform.reading() as session:
        change = changes.find_change(session, OPERATOR, "pgdl", change_id)
        return preview_change(session, site.platform.store, change)


def test_a_carried_entry_that_met_a_fault_runs_again_in_its_place(site):
    site.organize(closes=CLOSES, final={"takes_uploads": False, "max_submissions": 2})
    user = site.member("A")
    for noise in (0, 5):
        actions.pick(site.platform, user, add_entry(site, user, noise), is_picked=True)
    site.organize(closes=CLOSES, final={"takes_uploads": False, "max_submissions": 1})
    site.carry()
    fault(site)
    with pytest.raises(Conflict, match=r"fault of the platform: 3\."):
        publish(site, "phase-2")
    assert site.act(judging.rerun_outdated, "phase-2") == [3]
    site.work()
    assert publish(site, "phase-2") == ["Team A"]


@pytest.mark.parametrize("public", [(), ("public",)], ids=["scored", "trial"])
def test_a_fault_holds_up_the_end_until_it_is_run_or_disqualified(site, public):
    site.organize(closes=CLOSES, public=public, final={"takes_uploads": False})
    users = [site.member(letter) for letter in "ABC"]
    first, hopeless, _ = (site.upload(user, content=MEASURE) for user in users)
    fault(site)
    site.upload(users[2], content=MEASURE)
    site.work()
    assert site.act(judging.rerun_outdated, "phase-1") == [first, hopeless]
    fault(site)
    for end in (publish, type(site).carry):
        with pytest.raises(Conflict, match=r"fault of the platform.*disqualify"):
            end(site)
    judging.disqualify(site.platform, OPERATOR, hopeless, "It cannot be run.")
    assert site.act(judging.rerun_outdated, "phase-1") == [first]
    site.work()
    assert publish(site) == ["Team A", "Team C"]


@pytest.mark.parametrize("results", ["live", "sealed"])
def test_a_failure_on_a_replaced_task_is_owed_a_run_of_which_its_team_sees_nothing(site, results):
    site.organize(closes=CLOSES, tasks=("task_a", "task_b"), results=results)
    users, failed = [site.member("A"), site.member("B")], []
    for user, task in zip(users, ("task_a", "task_b"), strict=True):
        failed.append(site.upload(user))
        while claim := site.claim():
            site.answer(claim, Verdict.EXCEPTION if site.names(claim)[0] == task else Verdict.OK)
    before = site.report(users[0], failed[0])
    change_id = site.propose(task_a="public")
    found = preview(site, change_id)
    site.act(changes.confirm_change, change_id)
    assert (found.failed, found.models_to_run) == (failed[:1], len(list(iter(site.claim, None))))
    assert site.report(users[0], failed[0]) == before
    actions.cancel(site.platform, OPERATOR, failed[0])
    with pytest.raises(Conflict, match="outdated results"):
        publish(site)
    assert site.act(judging.rerun_outdated, "phase-1") == failed[:1]
    site.work()
    assert publish(site) == ["Team A"]
