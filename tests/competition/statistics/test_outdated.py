"""Scores from other tasks are compared with nothing, and hold up publishing and carrying."""

import pytest

from competition.access.roles import OPERATOR, visible_phase
from competition.base.errors import Conflict
from competition.base.pin import Pin
from competition.organizing import carrying, judging, phases, review
from competition.organizing.repinning import change_runtime
from competition.results.history import team_history
from competition.results.leaderboard_pages import BoardPage, board_access
from competition.results.leaderboard_query import LeaderboardQuery
from competition.results.phase_comparison import compare_phases
from competition.submissions import actions
from competition.tasks.changes import confirm_change
from ingestion_program.contract.profile import Device
from tests.support.scores import add_entry, finish_run, sweep_all
from tests.support.site import CLOSES, ON_CPU, ON_H100

PERFECT, FAIR, POOR = 0, 0.5, 5


def change_task(site, files, cancel):
    site.act(confirm_change, site.propose(task_a=files))
    for submission in cancel:
        actions.cancel(site.platform, OPERATOR, submission)


def ranks(site, **query):
    with site.platform.reading() as session:
        access = board_access(session, OPERATOR, "pgdl", "phase-1")
        page = BoardPage(session, access, LeaderboardQuery(**query)).rows
    return [(row.team, row.rank, row.is_outdated) for row in page.items]


def test_an_outdated_score_takes_no_rank_and_sets_no_record(site):
    site.organize(final={"title": "Final"})
    a, b = site.member("A"), site.member("B")
    lead, old, new = (
        add_entry(site, a, PERFECT),
        add_entry(site, b, PERFECT),
        add_entry(site, b, POOR),
    )
    add_entry(site, a, FAIR, phase="phase-2")
    sweep_all(site)
    change_task(site, "task_b", cancel=[lead, old])
    finish_run(site, new, POOR)
    for query in ({}, {"sort": "task", "task": "task_a"}, {"sort": "score", "reverse": True}):
        assert ranks(site, **query) == [("Team B", 1, False), ("Team A", None, True)]
    sweep_all(site)
    board = site.leaderboard(OPERATOR)
    first, last = board.entries
    assert (first.submission_id, first.worst_rank, board.baselines) == (new, 1, [])
    assert (last.score, last.best_rank, last.within_chance) == (100, None, None)
    assert [record.score for record in board.records] == [first.score]
    assert site.report(a, lead).is_outdated
    with site.platform.reading() as session:
        first_phase, final = visible_phase(session, None, "pgdl", "phase-1").competition.phases
        attempts = team_history(session, b, first_phase, 2).submissions
        (shift,) = compare_phases(session, None, final).shifts
    assert [(each.is_outdated, each.is_record) for each in attempts] == [
        (True, False),
        (False, True),
    ]
    assert (shift.before.is_outdated, shift.change) == (True, None)
    code = b"".join(site.act(review.download_finalists, "phase-1", 5).chunks)
    assert (b"rank-1-submission-%d" % new in code, b"submission-%d" % lead in code) == (True, False)


def test_scores_from_two_earlier_versions_are_not_chosen_between(site):
    site.organize()
    user = site.member("A")
    oldest, newer = add_entry(site, user, PERFECT), add_entry(site, user, POOR)
    change_task(site, "task_b", cancel=[oldest])
    finish_run(site, newer, POOR)
    change_task(site, "public", cancel=[oldest, newer])
    assert [(row.submission_id, row.rank) for row in site.leaderboard(user).rows] == [(newer, None)]


def test_publishing_and_carrying_wait_until_one_act_has_run_them_all_again(site):
    site.organize(closes=CLOSES, final={"takes_uploads": False})
    a, b = site.member("A"), site.member("B")
    ids = [add_entry(site, user, noise) for user, noise in ((a, PERFECT), (b, FAIR), (b, POOR))]
    judging.disqualify(site.platform, OPERATOR, ids[2], "Copied")
    change_task(site, "task_b", cancel=ids)
    site.organize(closes=CLOSES, final={"takes_uploads": False}, frameworks=["torch"], empty=True)
    for step in (phases.publish_results, phases.release_tasks, carrying.carry):
        with pytest.raises(Conflict, match=r"outdated results.*: 1, 2\. Run them all"):
            site.act(step, "phase-1", CLOSES)
    with pytest.raises(Conflict, match="outdated"):
        site.read(carrying.preview_carry, OPERATOR, "pgdl", "phase-1", CLOSES)
    assert site.act(judging.rerun_outdated, "phase-1") == ids[:2]
    assert site.act(judging.rerun_outdated, "phase-1") == []
    with pytest.raises(Conflict, match="unfinished"):
        site.act(phases.publish_results, "phase-1", CLOSES)
    finish_run(site, ids[0], POOR), finish_run(site, ids[1], PERFECT)
    site.act(phases.publish_results, "phase-1", CLOSES)
    assert ranks(site) == [("Team B", 1, False), ("Team A", 2, False)]
    assert [each.submission_id for each in site.carry()] == [ids[1], ids[0]]


def test_a_score_from_another_runtime_keeps_its_rank_but_holds_up_the_end(site):
    site.organize(closes=CLOSES, final={"takes_uploads": False})
    submission = site.upload(site.member("A"))
    site.work(runtime=ON_CPU)
    site.act(change_runtime, "phase-1", Pin(Device.GPU))
    actions.cancel(site.platform, OPERATOR, submission)
    assert [(row.rank, row.runtime_differs) for row in site.leaderboard().rows] == [(1, True)]
    for step in (phases.publish_results, carrying.carry):
        with pytest.raises(Conflict, match="another runtime"):
            site.act(step, "phase-1", CLOSES)
    assert site.act(judging.rerun_outdated, "phase-1") == [submission]
    site.work(runtime=ON_H100)
    site.act(phases.publish_results, "phase-1", CLOSES)
    site.act(change_runtime, "phase-1", Pin(Device.CPU), "The card was faulty.")
    assert not site.leaderboard().rows[0].runtime_differs
    site.work(lambda gap, number: number, runtime=ON_CPU)
    assert site.leaderboard().revisions[1].reason.endswith("(CPU): The card was faulty.")
