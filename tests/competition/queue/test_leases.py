from datetime import timedelta

import pytest

from competition import queue
from competition.infrastructure.database import database_now
from competition.queue.leases import LEASE
from competition.tables import Evaluation, ModelRun
from ingestion_program.contract.verdicts import Outcome, Verdict


@pytest.fixture
def report(site):
    """Uploads one submission, and reads its report when called."""
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    return lambda: site.report(user, submission)


def test_a_lapsed_lease_goes_to_another_slot_and_the_late_answer_is_dropped(site, report):
    frozen = site.claim()
    site.expire_leases()
    queue.sweep(site.platform)
    fresh = site.claim()
    assert fresh.model_run_id == frozen.model_run_id
    assert not site.renew(frozen)
    assert not site.answer(frozen, Verdict.CRASHED)
    queue.hand_back(site.platform, frozen)
    assert site.renew(fresh)
    assert report().verdict is None


def test_a_renewed_lease_outlives_the_sweep(site, report):
    claim = site.claim()
    site.expire_leases()
    assert site.renew(claim)
    queue.sweep(site.platform)
    assert site.answer(claim)


def test_a_lease_is_extended_long_before_it_lapses(site, report):
    claim = site.claim()
    with site.platform.writing() as session:
        half_spent = database_now(session) + LEASE / 2
        session.get(ModelRun, claim.model_run_id).lease_expires_at = half_spent
    assert site.renew(claim)
    with site.platform.reading() as session:
        assert session.get(ModelRun, claim.model_run_id).lease_expires_at >= half_spent + LEASE / 2


def test_a_lease_that_is_renewed_while_the_sweep_looks_at_it_is_kept(site, report, monkeypatch):
    def renew_first():
        monkeypatch.undo()
        assert site.renew(claim)
        return site.platform.writing()

    claim = site.claim()
    site.expire_leases()
    monkeypatch.setattr(site.platform, "writing", renew_first)
    queue.sweep(site.platform)
    assert site.answer(claim)


def test_an_answer_counts_once(site, report):
    claim = site.claim()
    assert site.answer(claim)
    assert not site.answer(claim, Verdict.CRASHED)
    assert report().verdict is None


def test_the_third_fault_of_ours_ends_it_and_returns_the_quota(site, report):
    site.answer(site.claim(), Verdict.PLATFORM_FAULT)
    site.answer(site.claim(), Verdict.PLATFORM_FAULT)
    site.claim()
    assert (report().verdict, report().uses_quota) == (None, True)
    site.expire_leases()
    queue.sweep(site.platform)
    assert site.claim() is None
    assert (report().verdict, report().uses_quota) == (Verdict.PLATFORM_FAULT, False)


def test_handing_back_uses_no_attempt(site, report):
    for _ in range(4):
        queue.hand_back(site.platform, site.claim())
    for _ in range(2):
        site.answer(site.claim(), Verdict.PLATFORM_FAULT)
    site.work()
    assert report().score == 100


def test_a_workers_tests_of_itself_are_not_in_a_teams_slot_hours(site, report):
    claim = site.claim()
    with site.platform.writing() as session:
        session.get_one(ModelRun, claim.model_run_id).leased_at -= timedelta(seconds=1000)
    queue.store_outcome(site.platform, claim, Outcome(Verdict.CRASHED), {}, free_seconds=400)
    with site.platform.reading() as session:
        assert 600 <= session.get_one(Evaluation, claim.evaluation_id).slot_seconds < 700
