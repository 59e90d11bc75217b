from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MODELS_PER_TASK


def test_trials_come_first_and_baselines_last(site):
    site.organize(public=["public"])
    baseline = site.baseline()
    entry = site.upload(site.member("A"))
    site.answer(site.claim())
    trial = site.upload(site.member("B"))
    served = [site.claim().submission_id for _ in range(MODELS_PER_TASK + 2)]
    assert served == [trial, *[entry] * MODELS_PER_TASK, baseline]


def test_the_team_with_the_fewest_slots_is_served(site):
    site.organize()
    first = site.upload(site.member("A"))
    for _ in range(3):
        site.claim()
    second = site.upload(site.member("B"))
    assert [site.claim().submission_id for _ in range(4)] == [second, second, second, first]


def test_teams_take_turns_on_one_slot(site):
    site.organize()
    submissions = [site.upload(site.member(letter)) for letter in "ABC"]
    served = []
    for _ in range(6):
        claim = site.claim()
        site.answer(claim)
        served.append(claim.submission_id)
    assert served == submissions * 2


def test_a_flood_of_trials_does_not_hold_up_another_team(site):
    site.organize(public=["public"])
    flooder = site.member("A")
    for _ in range(3):
        site.upload(flooder)
    site.answer(site.claim(), Verdict.EXCEPTION)
    other = site.upload(site.member("B"))
    assert site.claim().submission_id == other


def test_a_team_is_scored_one_submission_at_a_time(site):
    site.organize()
    user = site.member("A")
    first, second = site.upload(user), site.upload(user)
    claims = list(iter(site.claim, None))
    assert [claim.submission_id for claim in claims] == [first] * MODELS_PER_TASK
    for claim in claims:
        site.answer(claim)
    assert site.claim().submission_id == second


def test_slots_spread_over_an_evaluations_tasks(site):
    site.organize(tasks=["task_a", "task_b"])
    site.upload(site.member("A"))
    assert [site.names(site.claim())[0] for _ in range(4)] == ["task_a", "task_b"] * 2
