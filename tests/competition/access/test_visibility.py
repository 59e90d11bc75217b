from datetime import timedelta

import pytest

from competition.access.roles import OPERATOR, visible_phase
from competition.base.errors import Conflict, NotFound
from competition.base.paging import Paging
from competition.organizing.phases import release_tasks
from competition.results.diagnostics import task_details
from competition.results.reports import list_submissions
from ingestion_program.contract.verdicts import Verdict
from scoring_program.scores import score_submission
from tasks_data.reference import read_reference
from tests.support.site import OPENS


def test_a_team_sees_rounded_what_an_organizer_sees_exactly(site):
    site.organize()
    user, organizer = site.member("A"), site.user("organizer", is_admin=True)
    submission = site.upload(user)
    site.work(lambda gap, number: gap + number / 20, seconds=12.5)
    reference = read_reference(site.task_files["task_a"].reference)
    values = {f"model_{n}": gap + n / 20 for n, gap in enumerate(reference.gaps)}
    exact = score_submission({"task_a": reference}, {"task_a": values}).average
    assert exact != round(exact, 2)
    for viewer, score, seconds in ((organizer, exact, 100), (user, round(exact, 2), 120)):
        report, (entry,) = site.report(viewer, submission), site.leaderboard(viewer).entries
        assert (report.score, report.tasks, report.seconds) == (score, {"task_a": score}, seconds)
        assert (entry.score, entry.tasks) == (score, {"task_a": score})


def test_progress_moves_in_quarters(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    seen = []
    while claim := site.claim():
        seen.append(site.report(user, submission).progress)
        site.answer(claim)
    assert seen == [0, 0, 0.25, 0.25, 0.5, 0.5, 0.75, 0.75]


def test_a_team_reads_the_trials_log_and_nothing_of_a_hidden_model(site):
    site.organize(public=["public"])
    user = site.member("A")
    submission = site.upload(user)
    site.answer(site.claim(), log="said\0in public\ud800")
    site.answer(site.claim(), Verdict.EXCEPTION, log="SECRET log", error="SECRET error")
    report = site.report(user, submission)
    assert (report.verdict, report.trial.log) == (Verdict.EXCEPTION, "said\ufffdin public?")
    assert "SECRET" not in repr(report)
    assert report.failure is None
    failure = site.report(site.user("organizer", is_admin=True), submission).failure
    assert (failure.task, failure.log, failure.error) == ("task_a", "SECRET log", "SECRET error")


def test_the_text_of_our_own_fault_is_for_organizers(site):
    site.organize(public=["public"])
    user = site.member("A")
    submission = site.upload(user)
    while claim := site.claim():
        site.answer(claim, Verdict.PLATFORM_FAULT, error="/srv/cache is full")
    assert site.report(user, submission).trial is None
    organizer = site.user("organizer", is_admin=True)
    assert site.report(organizer, submission).trial.error == "/srv/cache is full"


def test_a_sealed_phase_shows_only_the_verdict(site):
    site.organize(results="sealed")
    user = site.member("A")
    submission = site.upload(user)
    site.answer(site.claim())
    assert site.report(user, submission).progress is None
    site.work(seconds=100)
    report = site.report(user, submission)
    assert (report.verdict, report.score, report.tasks) == (Verdict.OK, None, {})
    assert report.seconds is None
    assert site.leaderboard(user).rows == site.leaderboard().rows == []
    assert len(site.leaderboard(site.user("organizer", is_admin=True)).rows) == 1


def test_a_phase_whose_tasks_are_released_cannot_be_sealed_again(site):
    closes = OPENS + timedelta(days=1)
    site.organize(closes=closes)
    user = site.member("A")
    submission = site.upload(user)
    site.work()
    site.act(release_tasks, "phase-1", closes)
    assert len(site.read(task_details, site.platform.store, user, submission)) == 1
    for results in ("sealed", "ladder"):
        with pytest.raises(Conflict, match="cannot be hidden"):
            site.organize(closes=closes, results=results)


def test_only_its_team_and_organizers_know_of_a_submission(site):
    site.organize()
    owner = site.member("A")
    submission, baseline = site.upload(owner), site.baseline()
    viewers = {
        owner: [submission],
        site.member("B"): [],
        site.user("teamless"): [],
        site.user("organizer", is_admin=True): [baseline, submission],
    }
    for viewer, visible in viewers.items():
        with site.platform.reading() as session:
            listed = list_submissions(
                session, viewer, visible_phase(session, OPERATOR, "pgdl", "phase-1"), Paging()
            )
        assert [summary.id for summary in listed.items] == visible
        for hidden in {submission, baseline, 10**6} - set(visible):
            with pytest.raises(NotFound):
                site.report(viewer, hidden)
