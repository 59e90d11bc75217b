"""The cache gives what the snapshot would, whoever has written."""

import sqlite3
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import delete, func, insert, select, update

from competition.infrastructure.change_triggers import drop_triggers
from competition.infrastructure.database import begin_snapshot
from competition.infrastructure.migrations import migrate
from competition.infrastructure.read_cache import ReadCache, cached, site_state
from competition.tables import ChangeStamp, MutedTopic, Scope, Topic
from tests.support.site import only_on

EMAILS = select(MutedTopic.email).order_by(MutedTopic.email)


def mute(email):
    return insert(MutedTopic).values(email=email, topic=Topic.RESULTS)


def emails_in(session):
    return cached(session, Scope.SETUP, "emails", lambda: tuple(session.scalars(EMAILS)))


def emails(platform):
    with platform.reading() as session:
        begin_snapshot(session)
        return emails_in(session)


def test_it_is_kept_until_any_statement_changes_a_row(platform):
    for statement, expected in (
        (mute("a"), ("a",)),
        (update(MutedTopic).values(email="b"), ("b",)),
        (delete(MutedTopic), ()),
    ):
        assert emails(platform) is emails(platform)
        with platform.engine.begin() as connection:
            connection.execute(statement)
        assert emails(platform) == expected


@only_on("sqlite")
def test_another_program_need_not_know_of_it(platform, settings):
    assert emails(platform) == ()
    with closing(sqlite3.connect(settings.data_dir / "records.sqlite")) as other, other:
        other.execute("INSERT INTO muted_topics (email, topic) VALUES ('a', 'results')")
    assert emails(platform) == ("a",)


def test_each_snapshot_gets_its_own_value_and_a_reader_without_one_the_latest(platform):
    with platform.reading() as early:
        begin_snapshot(early)
        site_state(early)
        with platform.writing() as session:
            session.execute(mute("a"))
        assert [emails(platform), emails_in(early), emails(platform)] == [("a",), (), ("a",)]
        early.commit()
        assert emails_in(early) == ("a",)


@only_on("postgresql")
def test_writers_do_not_wait_for_each_other_and_may_commit_in_any_order(platform):
    with platform.writing() as session:
        session.execute(mute("a"))
    with platform.writing() as slow:
        slow.execute(mute("b"))
        with platform.writing() as quick:
            quick.execute(mute("c"))
        assert emails(platform) == ("a", "c")
    assert emails(platform) == ("a", "b", "c")
    with platform.writing() as session:
        session.execute(delete(MutedTopic))
        assert session.scalar(select(func.count(ChangeStamp.id)).filter_by(scope=Scope.SETUP)) == 1


def test_opening_a_site_restores_missing_triggers(platform):
    assert emails(platform) == ()
    with platform.engine.begin() as connection:
        drop_triggers(connection)
        connection.execute(mute("a"))
    migrate(platform.engine)
    assert emails(platform) == ("a",)
    with platform.writing() as session:
        session.execute(mute("b"))
    assert emails(platform) == ("a", "b")


def test_a_models_run_renews_no_stamp_and_an_upload_only_that_of_uploads(site):
    site.organize()
    user = site.member("A")
    site.upload(user), site.work()
    before = site.read(site_state)
    site.upload(user)
    uploaded = site.read(site_state)
    assert uploaded.version_of(Scope.SCORES) == before.version_of(Scope.SCORES)
    assert uploaded != before
    site.answer(site.claim()), site.answer(site.claim())
    assert site.read(site_state) == uploaded
    site.work()
    assert site.read(site_state).version_of(Scope.SCORES) != before.version_of(Scope.SCORES)


def test_threads_that_ask_together_share_one_computation():
    cache, together = ReadCache(), threading.Barrier(8)

    def ask(_):
        together.wait()
        return cache.get("key", 1, lambda: threading.Event().wait(0.05) or object())

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == 1


@pytest.mark.parametrize(
    "compute",
    [lambda: bytes(50_000), lambda: [{str(n): n / 7} for n in range(200)], lambda: 1 / 0],
    ids=["texts", "objects", "errors"],
)
def test_countless_keys_take_no_more_than_its_memory(compute):
    cache, kept = ReadCache(max_bytes=2**20), []
    tracemalloc.start()
    for number in range(500):
        assert cache.get("in use", 1, lambda: kept.append(1)) is None
        try:
            cache.get(f"{number:8000}", 1, compute)
        except ZeroDivisionError:
            continue
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 1.2 * 2**20
    assert kept == [1]
