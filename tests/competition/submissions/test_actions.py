import io
from datetime import timedelta
from zipfile import ZipFile

import pytest

from competition import queue
from competition.base.errors import Conflict, NotFound, TooOften
from competition.queue import scoring
from competition.submissions import actions
from competition.tables import Evaluation
from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MEASURE


def test_the_same_files_point_to_the_earlier_submission_even_with_no_quota_left(site):
    site.organize(max_submissions=1)
    user = site.member("A")
    first = site.upload(user, content=MEASURE)
    with ZipFile(wrapped := io.BytesIO(), "w") as archive:
        archive.writestr("main/complexity.py", MEASURE)
        archive.writestr("__MACOSX/main/._complexity.py", "")
    assert site.upload(user, content=wrapped.getvalue(), filename="main.zip") == first
    site.work()
    assert site.upload(user, content=MEASURE) == first
    assert site.upload(site.member("B"), content=MEASURE) != first


def test_the_same_files_run_again_after_a_failure_or_a_cancellation(site):
    site.organize()
    user = site.member("A")
    failed = site.upload(user, content=MEASURE)
    site.answer(site.claim(), Verdict.EXCEPTION)
    cancelled = site.upload(user, content=MEASURE)
    actions.cancel(site.platform, user, cancelled)
    assert len({failed, cancelled, site.upload(user, content=MEASURE)}) == 3


@pytest.mark.parametrize(("claims", "costs"), [(0, False), (1, False), (2, True)])
def test_cancelling_ends_the_lease_and_costs_quota_only_after_a_hidden_model(site, claims, costs):
    site.organize(public=["public"])
    user = site.member("A")
    submission = site.upload(user)
    if claims == 2:
        site.answer(site.claim())
    held = site.claim() if claims else None
    with pytest.raises(NotFound):
        actions.cancel(site.platform, site.member("B"), submission)
    actions.cancel(site.platform, user, submission)
    report = site.report(user, submission)
    assert (report.verdict, report.uses_quota) == (Verdict.CANCELLED, costs)
    assert not (held and site.renew(held))
    assert site.claim() is None
    with pytest.raises(Conflict, match="already finished"):
        actions.cancel(site.platform, user, submission)


def test_attempts_that_cost_no_quota_still_meet_the_rate_limit(site):
    site.platform.settings.uploads_per_hour = 2
    site.organize()
    user = site.member("A")
    with pytest.raises(SubmissionError):
        site.upload(user, content=b"def (")
    site.upload(user)
    with pytest.raises(TooOften, match="Try again in 60 min"):
        site.upload(user)
    assert site.upload(site.member("B"))


def test_a_team_names_and_downloads_its_submission(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user, content=MEASURE)
    actions.rename(site.platform, user, submission, " Margin,  v2 ")
    assert site.report(user, submission).name == "Margin, v2"
    (content,) = actions.download(site.platform, user, submission).chunks
    assert ZipFile(io.BytesIO(content)).read("complexity.py") == MEASURE


def test_places_in_the_queue_are_the_order_of_service(site):
    site.organize()
    users = [site.member(letter) for letter in "ABC"]
    uploads = [(user, site.upload(user)) for user in (*users, users[0])]
    assert [site.report(*upload).queue_place for upload in uploads] == [1, 2, 3, None]
    site.claim()
    assert [site.report(*upload).queue_place for upload in uploads] == [None, 1, 2, None]


def test_a_flood_of_trials_takes_turns_with_another_teams_scored_run(site):
    site.organize(public=["public"])
    entry = site.upload(site.member("A"))
    site.answer(site.claim())
    flooder = site.member("B")
    for _ in range(5):
        site.upload(flooder)
    served = []
    for _ in range(6):
        claim = site.claim()
        served.append(claim.submission_id == entry)
        site.answer(claim, Verdict.OK if served[-1] else Verdict.EXCEPTION)
    assert served == [False, True] * 3


def test_reference_data_that_stays_missing_is_our_fault(site, settings):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    next(settings.data_dir.rglob(site.manifest("task_a").reference)).unlink()
    site.work()
    with site.platform.writing() as session:
        session.get(Evaluation, 1).unscorable_since -= scoring.STORE_OUTAGE_TIMEOUT + timedelta(
            seconds=1
        )
    queue.sweep(site.platform)
    report = site.report(user, submission)
    assert (report.verdict, report.uses_quota) == (Verdict.PLATFORM_FAULT, False)
