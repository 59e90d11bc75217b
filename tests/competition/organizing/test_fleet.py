from datetime import timedelta

import pytest
from sqlalchemy import update

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import OverQuota
from competition.organizing import judging
from competition.organizing.fleet import list_workers, report_fleet
from competition.queue.heartbeats import WorkerCondition, claim_sweep, record_heartbeat
from competition.queue.status import queue_status
from competition.submissions.actions import cancel
from competition.submissions.eligibility import eligibility_in
from competition.tables import Evaluation, ModelRun, Submission, Worker
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MODELS_PER_TASK, NOON, ON_CPU, OPENS, slots_of

HOUR = timedelta(hours=1)


def hold(site, period=HOUR):
    """A claim that was made that long ago."""
    claim = site.claim()
    with site.platform.writing() as session:
        session.get(ModelRun, claim.model_run_id).leased_at -= period
    return claim


def fleet(site):
    return site.read(report_fleet, OPERATOR, "pgdl")


def hours(site):
    return {usage.team: round(usage.slot_hours, 1) for usage in fleet(site).usage}


def test_a_team_pays_for_results_and_cancelled_models_but_not_for_our_faults(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    site.answer(hold(site))
    site.answer(hold(site), Verdict.PLATFORM_FAULT)
    queue.hand_back(site.platform, hold(site))
    assert hours(site) == {"Team A": 1}
    hold(site), hold(site)
    cancel(site.platform, user, submission)
    assert hours(site) == {"Team A": 3}


def test_a_value_that_waited_out_an_outage_costs_only_its_lease(site):
    site.organize()
    site.upload(site.member("A"))
    claim = hold(site, 3 * HOUR)
    with site.platform.writing() as session:
        session.get(ModelRun, claim.model_run_id).lease_expires_at -= 2 * HOUR
    site.answer(claim)
    assert hours(site) == {"Team A": 1}


def test_baselines_reruns_and_evaluations_that_we_failed_are_nobodys_hours(site):
    site.organize()
    user = site.member("A")
    site.baseline()
    site.answer(hold(site), Verdict.EXCEPTION)
    site.upload(user)
    site.answer(hold(site))
    for _ in range(3):
        site.answer(site.claim(), Verdict.PLATFORM_FAULT)
    scored = site.upload(user)
    site.work()
    judging.rerun(site.platform, OPERATOR, scored)
    site.answer(hold(site))
    assert hours(site) == {None: 3, "Team A": 0}


def test_the_cap_lets_the_running_one_end_and_returns_the_quota_of_those_behind_it(site):
    site.organize(max_slot_hours=1.5, max_submissions=5)
    user, other = site.member("A"), site.member("B")
    first, second = site.upload(user), site.upload(user)
    site.answer(hold(site))
    third = site.upload(user)
    site.answer(hold(site))
    with pytest.raises(OverQuota, match=r"the limit is 1\.5 slot hours"):
        site.upload(user)
    site.work()
    queue.sweep(site.platform)
    with site.platform.reading() as session:
        ends = [session.get(Submission, each).official for each in (first, second, third)]
    assert [(end.verdict, end.is_over_cap) for end in ends] == [
        (Verdict.OK, False),
        *[(Verdict.CANCELLED, True)] * 2,
    ]
    assert "had used its slot hours" in site.report(user, third).advice
    standing = site.read(eligibility_in, user, "pgdl", "phase-1", NOON)
    assert (standing.left, "slot hours" in standing.obstacle) == (4, True)
    assert site.upload(other) == site.claim().submission_id


def test_the_queue_drains_at_each_evaluations_own_pace_or_else_the_usual(site):
    site.organize()
    assert site.read(queue_status).drain_seconds == 0
    record_heartbeat(site.platform, "worker-1", "docker", slots_of(2))
    slow = site.member("A")
    site.upload(slow), site.upload(slow), site.upload(site.member("B"))
    assert site.read(queue_status).drain_seconds is None
    site.answer(hold(site, 3 * HOUR)), site.answer(hold(site, HOUR)), site.claim()
    seen = site.read(queue_status)
    assert (seen.models_running, seen.models_waiting) == (1, 3 * MODELS_PER_TASK - 3)
    assert seen.evaluations == {"waiting": 1, "queued": 0, "running": 2, "scoring": 0}
    assert seen.drain_seconds / 3600 == pytest.approx((7 * 3 + 7 * 1 + 8 * 2) / 2, abs=0.1)


def test_work_that_nobody_takes_is_warned_of(site):
    site.organize()
    assert site.read(queue_status).warning is None
    site.upload(site.member("A"))
    record_heartbeat(
        site.platform,
        "worker-1",
        "docker",
        slots_of(2),
        WorkerCondition(unhealthy_reason="Its disk is short."),
    )
    assert "no worker can take it" in site.read(queue_status).warning
    record_heartbeat(site.platform, "worker-1", "docker", slots_of(2))
    assert site.read(queue_status).warning is None
    with site.platform.writing() as session:
        session.get(Evaluation, 1).advanced_at -= timedelta(minutes=5)
    assert "waited for 5 min" in site.read(queue_status).warning
    claim = site.claim()  # It may be handed back again, as all before it were.
    assert "waited for 5 min" in site.read(queue_status).warning
    queue.hand_back(site.platform, claim)
    claim = hold(site)
    assert site.read(queue_status).warning is None
    site.answer(claim)
    assert site.read(queue_status).warning is None


def test_organizers_see_each_workers_state_and_only_their_own_competitions_work(site):
    site.organize()
    submission = site.upload(site.member("A"))
    record_heartbeat(site.platform, "silent", "docker", slots_of(1))
    with site.platform.writing() as session:
        session.get(Worker, 1).seen_at -= HOUR
    record_heartbeat(
        site.platform,
        "worker-1",
        "docker",
        slots_of(2, runtime=ON_CPU | {"gpu": "L4"}),
        WorkerCondition(free_disk_bytes=2**40),
    )
    task, model = site.names(site.claim())
    silent, busy = fleet(site).workers
    assert (silent.state, busy.state, busy.gpus) == ("silent", "alive", "2 x L4")
    assert [(w.submission_id, w.team, w.task, w.model) for w in busy.work] == [
        (submission, "Team A", task, model)
    ]
    stranger = site.read(list_workers)[1]
    assert (stranger.busy_slots, stranger.work) == (1, [])


def test_workers_share_the_sweeping_and_forget_the_long_dead(site):
    for name in "ab":
        record_heartbeat(site.platform, name, "docker", slots_of(1))
    assert claim_sweep(site.platform, "a")
    with site.platform.writing() as session:
        session.get(Worker, 1).swept_at += HOUR  # However slow this machine is.
    assert not claim_sweep(site.platform, "b")
    with site.platform.writing() as session:
        session.execute(update(Worker).filter_by(name="a").values(swept_at=OPENS, seen_at=OPENS))
    assert claim_sweep(site.platform, "b")
    record_heartbeat(site.platform, "c", "docker", slots_of(1))
    assert [worker.name for worker in site.read(list_workers)] == ["b", "c"]
