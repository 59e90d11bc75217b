from datetime import timedelta

import pytest

from competition.access.audit import AuditedTransaction
from competition.access.roles import OPERATOR, organized_competition
from competition.base.errors import Conflict
from competition.organizing import carrying, judging, phases
from competition.results.reports import Step
from competition.submissions import actions
from competition.tasks.versions import revise
from competition.teams.membership import leave_team
from tests.support.scores import add_entry, finish_run, sweep_all, wide_site, wide_task_files
from tests.support.site import NOON, only_on

__all__ = ["wide_site", "wide_task_files"]

CLOSES = NOON + timedelta(days=1)
# How much noise each measure has. The second is better than the first, but by less than its error.
FIRST, A_LITTLE_BETTER, WORSE, FAR_BETTER = 0.6, 0.59, 3, 0.05


@pytest.fixture
def site(wide_site):
    wide_site.organize(results="ladder", closes=CLOSES, final={"max_submissions": 2})
    return wide_site


def steps(site, user, ids):
    return [site.report(user, each).step for each in ids]


def shown(site):
    return [entry.score for entry in site.leaderboard().entries]


def change_tasks(site):
    with site.platform.writing() as session:
        transaction = AuditedTransaction(
            session, OPERATOR, organized_competition(session, OPERATOR, "pgdl")
        )
        revise(transaction, transaction.competition.phases[0], {"task_b": site.manifest("task_b")})
    sweep_all(site)


def true_score(site, submission_id):
    return round(site.report(OPERATOR, submission_id).score, 2)


@only_on("sqlite")
def test_a_score_shows_only_when_it_beats_the_last_step_by_more_than_the_noise(site):
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FIRST, A_LITTLE_BETTER, WORSE)]
    assert true_score(site, ids[1]) > true_score(site, ids[0])
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.WITHHELD, Step.WITHHELD]
    assert shown(site) == [true_score(site, ids[0])]
    withheld = site.report(user, ids[1])
    assert (withheld.score, withheld.standard_error, withheld.worst_task) == (None, None, None)
    assert withheld.tasks == withheld.task_standard_errors == {}
    assert site.leaderboard(OPERATOR).entries[0].submission_id == ids[1]
    leap = add_entry(site, user, FAR_BETTER)
    assert shown(site) == [site.report(user, leap).score] == [true_score(site, leap)]


def test_publication_shows_every_score_and_ranks_by_the_best(site):
    user = site.member("A")
    _, better = (add_entry(site, user, noise) for noise in (FIRST, A_LITTLE_BETTER))
    with pytest.raises(Conflict, match="Publish"):
        site.act(phases.release_tasks, "phase-1", CLOSES)
    site.act(phases.publish_results, "phase-1", CLOSES)
    assert shown(site) == [site.report(user, better).score] == [true_score(site, better)]
    assert site.report(user, better).step is None


def test_the_steps_follow_a_disqualification_and_a_reinstatement(site):
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FIRST, A_LITTLE_BETTER)]
    judging.disqualify(site.platform, OPERATOR, ids[0], "Copied")
    assert shown(site) == []
    sweep_all(site)
    assert shown(site) == [true_score(site, ids[1])]
    judging.reinstate(site.platform, OPERATOR, ids[0])
    sweep_all(site)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.WITHHELD]


def test_a_phase_that_goes_onto_the_ladder_shows_nothing_until_it_is_climbed(wide_site):
    site = wide_site
    site.organize()
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FIRST, A_LITTLE_BETTER)]
    site.baseline(), site.baseline("Another"), site.work()
    site.organize(results="ladder")
    assert (site.leaderboard().rows, steps(site, user, ids)) == ([], [Step.PENDING] * 2)
    sweep_all(site)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.WITHHELD]
    assert len(site.leaderboard().baselines) == 2


@only_on("sqlite")
def test_old_scores_are_never_compared_with_those_on_new_tasks(site):
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FIRST, WORSE)]
    change_tasks(site)
    finish_run(site, ids[1], FAR_BETTER)
    sweep_all(site)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.WITHHELD]
    finish_run(site, ids[0], FIRST)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.ACCEPTED]


@only_on("sqlite")
def test_a_steps_new_score_waits_for_its_own_decision(site):
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FIRST, FAR_BETTER)]
    change_tasks(site)
    finish_run(site, ids[1], WORSE)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.PENDING]
    finish_run(site, ids[0], FIRST)
    assert steps(site, user, ids) == [Step.ACCEPTED, Step.WITHHELD]


@only_on("sqlite")
def test_a_score_that_stays_on_old_tasks_is_compared_with_no_other(site):
    user = site.member("A")
    ids = [add_entry(site, user, noise) for noise in (FAR_BETTER, FIRST, WORSE)]
    change_tasks(site)
    actions.cancel(site.platform, OPERATOR, ids[0])
    finish_run(site, ids[1], FIRST), finish_run(site, ids[2], WORSE)
    assert steps(site, user, ids[1:]) == [Step.ACCEPTED, Step.WITHHELD]


def test_nobody_starts_a_new_ladder_by_leaving_their_team(site):
    user, idle = site.member("A"), site.member("B")
    site.upload(user)
    leave_team(site.platform, idle, "pgdl")
    with pytest.raises(Conflict, match="on the Ladder of Development"):
        leave_team(site.platform, user, "pgdl")


def test_carrying_tells_nothing_about_withheld_scores(site):
    plain, picker = site.member("A"), site.member("B")
    step, _ = (add_entry(site, plain, noise) for noise in (FIRST, A_LITTLE_BETTER))
    _, better, worse = (add_entry(site, picker, noise) for noise in (FIRST, A_LITTLE_BETTER, WORSE))
    for picked in (better, worse):
        actions.pick(site.platform, picker, picked, is_picked=True)
    carries = site.read(carrying.preview_carry, OPERATOR, "pgdl", "phase-1", NOON)
    assert [each.submission_id for each in carries] == [step, worse, better]


def test_the_step_that_replaces_a_disqualified_one_is_carried_before_any_sweep(site):
    user = site.member("A")
    step, withheld = (add_entry(site, user, noise) for noise in (FIRST, WORSE))
    judging.disqualify(site.platform, OPERATOR, step, "Copied")
    assert [each.submission_id for each in site.carry()] == [withheld]
