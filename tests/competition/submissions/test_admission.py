import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta, timezone
from functools import partial
from threading import Barrier, Event

import pytest
from structlog.testing import capture_logs

from competition.base.errors import NotAllowed, OverQuota
from competition.submissions.admission import Upload, admit
from competition.tables import Attempt
from competition.upgrade.opening import open_platform
from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from tests.support.commands import eventually
from tests.support.site import MEASURE, NOON, OPENS, only_on

DAY = timedelta(days=1)
TICK = timedelta(microseconds=1)


def test_a_window_includes_its_opening_and_not_its_close(site):
    site.organize(closes=OPENS + DAY)
    user = site.member("A")
    with pytest.raises(NotAllowed, match="opens on 2020-07-15 at 00:00:00 UTC"):
        site.upload(user, OPENS - TICK)
    site.upload(user, OPENS)
    site.upload(user, OPENS + DAY - TICK)
    with pytest.raises(NotAllowed, match="closed on 2020-07-16 at 00:00:00 UTC"):
        site.upload(user, OPENS + DAY)


def test_an_upload_needs_a_team(site):
    site.organize()
    with pytest.raises(NotAllowed, match="with a team"):
        site.upload(site.user("a"))


def test_the_daily_quota_renews_at_midnight_utc(site):
    site.organize(max_submissions_per_day=1, max_submissions=2)
    user = site.member("A")
    site.upload(user, OPENS)
    with pytest.raises(OverQuota, match="starts on 2020-07-16 at 00:00:00 UTC"):
        site.upload(user, (OPENS + DAY - TICK).astimezone(timezone(timedelta(hours=9))))
    site.upload(user, OPENS + DAY)
    with pytest.raises(OverQuota, match="the limit is 2"):
        site.upload(user, OPENS + 2 * DAY)
    assert site.upload(site.member("B"), OPENS + DAY)


def test_a_refused_file_costs_nothing_and_leaves_nothing(site, settings):
    site.organize(max_submissions=1)
    user = site.member("A")
    before = set(settings.data_dir.glob("files/*/*"))
    with pytest.raises(SubmissionError, match="line 1"):
        site.upload(user, content=b"def complexity(:")
    assert set(settings.data_dir.glob("files/*/*")) == before
    site.upload(user)
    assert len(set(settings.data_dir.glob("files/*/*")) - before) == 1


def test_the_same_files_with_executable_bits_are_a_duplicate(site):
    site.organize(empty=True)
    user, files = site.member("A"), {"complexity.py": MEASURE, "tool.sh": b"#!/bin/sh"}
    zips = [SubmissionFiles(files, frozenset(bits)).to_zip() for bits in ([], ["tool.sh"])]
    assert zips[0] != zips[1]
    assert len({site.upload(user, content=each, filename="a.zip") for each in zips}) == 1


def test_twenty_simultaneous_uploads_take_the_last_submission_once(site):
    site.organize(max_submissions=1)
    user, start = site.member("A"), Barrier(20)

    def upload():
        start.wait()
        return site.upload(user)

    with ThreadPoolExecutor(20) as pool:
        errors = [future.exception() for future in [pool.submit(upload) for _ in range(20)]]
    assert errors.count(None) == 1
    assert sum(isinstance(error, OverQuota) for error in errors) == 19


def test_a_failed_trial_costs_no_quota(site):
    site.organize(public=["public"], max_submissions=1)
    user = site.member("A")
    first = site.upload(user)
    site.answer(site.claim(), Verdict.EXCEPTION)
    assert not site.report(user, first).uses_quota
    assert site.upload(user)


def test_a_failure_on_a_hidden_model_costs_quota(site):
    site.organize(max_submissions=1)
    user = site.member("A")
    site.upload(user)
    site.answer(site.claim(), Verdict.EXCEPTION)
    with pytest.raises(OverQuota):
        site.upload(user)


def test_a_name_is_the_file_without_its_folders(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user, NOON, filename="C:\\work\\norm\0.py")
    assert site.report(user, submission).name == "norm\ufffd.py"


@pytest.mark.parametrize(
    ("filename", "name"),
    [
        ("a\x1b[2J\r\nb\u202egpj.py", "a\ufffd[2J b\ufffdgpj.py"),
        ("\u200b" * 60 + ".py", "Unnamed"),
    ],
)
def test_a_name_from_a_file_is_one_visible_line(site, filename, name):
    site.organize()
    user = site.member("A")
    assert site.report(user, site.upload(user, filename=filename)).name == name


@only_on("sqlite")
@pytest.mark.parametrize("step", ["the rate limit", "the record"])
def test_an_upload_outwaits_a_busy_database(site, settings, monkeypatch, step):
    site.organize()
    user, reading, may_read = site.member("A"), Event(), Event()

    class Content(io.BytesIO):
        def read(self, size):
            reading.set()
            may_read.wait()
            return super().read(size)

    monkeypatch.setattr("competition.infrastructure.database.SQLITE_TIMEOUT_SECONDS", 0.01)
    with open_platform(settings) as platform, ThreadPoolExecutor() as pool, capture_logs() as logs:
        upload = Upload(Content(MEASURE), "complexity.py")
        send = partial(pool.submit, admit, platform, user, "pgdl", "phase-1", upload, NOON)
        if step == "the record":
            sent = send()
            reading.wait()
        with site.platform.writing():
            if step == "the rate limit":
                sent = send()
            may_read.set()
            eventually(lambda: len(logs) > 2 or sent.done(), pause_seconds=0.01)
        assert site.report(user, sent.result().submission_id).submitted_at == NOON
    assert site.read(lambda session: session.query(Attempt).count()) == 1


def test_entering_a_baseline_again_changes_nothing(site):
    site.organize()
    assert site.baseline("One") == site.baseline("One") != site.baseline("Two")
