import io
import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import JSON, insert, inspect, select, text, update

from competition.backup import back_up_site, check_backup, restore_site
from competition.backup.rows import tables_at
from competition.base.errors import Conflict, RequestError
from competition.infrastructure.migrations import revisions, upgrade_to
from competition.infrastructure.settings import Settings
from competition.infrastructure.store import FileStore
from competition.queue.checks import close_change
from competition.tables import (
    AuditEntry,
    ChangeState,
    ModelRun,
    Submission,
    Table,
    TaskChange,
    Worker,
)
from competition.upgrade.opening import open_platform
from tests.support.commands import eventually
from tests.support.released import ORGANIZER, PASSWORD, describe, populate
from tests.support.site import NOON, Site, variant
from tests.support.visitor import Visitor
from web.app import create_app


def back_up(settings, sink=None, **options):
    sink = sink or io.BytesIO()
    back_up_site(settings, sink, **options)
    return sink.getvalue()


def restore(settings, backup):
    return restore_site(settings, io.BytesIO(backup), "site.tar")


def rows_and_files(settings):
    """Each table's rows, and the files. Their `repr` tells 1 from True and 0.0 from -0.0."""
    with open_platform(settings) as platform, platform.engine.connect() as connection:
        return {
            name: list(map(repr, connection.execute(select(table).order_by(*table.primary_key))))
            for name, table in Table.metadata.tables.items()
            if name != "change_stamps"  # A restore renews them.
        } | {"files": {digest: platform.store.read(digest) for digest in platform.store.digests()}}


def foreign_keys(engine):
    with engine.connect() as connection:
        return sum(map(len, inspect(connection).get_multi_foreign_keys().values()))


@pytest.mark.slow
def test_all_comes_back_through_postgresql_and_s3(new_site, task_files):
    first, grown, last = new_site(), new_site("postgresql", "s3"), new_site()
    with open_platform(first) as platform:
        populate(Site(platform, task_files))
        with platform.writing() as session:
            for row, value in enumerate((5e-324, 1.7976931348623157e308, -math.pi), 1):
                session.execute(update(ModelRun).filter_by(id=row).values(value=value))
            session.execute(update(ModelRun).filter_by(id=1).values(runtime=JSON.NULL))
    restore(grown, back_up(first))
    contents = restore(last, back_up(grown))
    assert rows_and_files(first) == rows_and_files(grown) == rows_and_files(last)
    with open_platform(grown) as platform:
        assert foreign_keys(platform.engine) == sum(
            len(table.foreign_key_constraints) for table in Table.metadata.tables.values()
        )
    assert (contents.rows["users"], contents.rows["submissions"]) == (5, 12)
    with open_platform(last) as platform, platform.reading() as session:
        assert session.scalars(text("SELECT id FROM model_runs WHERE runtime = 'null'")).all() == [
            1
        ]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.slow
def test_a_backup_is_one_moment_of_a_site_that_goes_on_working(new_site, backup, database):
    live, copy = new_site(database), new_site()
    restore(live, backup)

    class Sink(io.BytesIO):
        """The site works while the first tables are being written."""

        def write(self, data):
            if not self.tell():
                assert b"records/users" not in data
                site.upload(site.member("E"))
                site.answer(site.claim())
                with platform.writing() as session:
                    close_change(platform, session.get(TaskChange, 1), ChangeState.DISCARDED)
            return super().write(data)

    with open_platform(live) as platform:
        site = Site(platform, {})
        with platform.writing() as session:  # Enough to fill the archive's buffer.
            session.add(AuditEntry(competition_id=1, actor="", action="x" * 200_000))
        before = describe(site)
        restore(copy, back_up(live, Sink()))
        assert describe(site) != before
    with open_platform(copy) as platform:
        assert describe(Site(platform, {})) == before
        platform.store.fetch_upload(before["task_changes"][0]["upload"], copy.data_dir / "upload")


@pytest.mark.slow
def test_an_upload_that_goes_just_after_the_snapshot_brings_a_new_one(
    first_release, new_site, monkeypatch
):
    fetch_upload = FileStore.fetch_upload

    def too_late(*arguments):
        with platform.writing() as session:
            close_change(platform, session.get(TaskChange, 1), ChangeState.DISCARDED)
        fetch_upload(*arguments)

    monkeypatch.setattr(FileStore, "fetch_upload", too_late)
    with open_platform(first_release) as platform:
        restore(copy := new_site(), back_up(first_release))
    assert rows_and_files(copy) == rows_and_files(first_release)


@pytest.mark.parametrize("damage", ["missing", "damaged"])
def test_a_lost_file_fails_a_backup_unless_it_is_skipped(first_release, damage):
    with open_platform(first_release) as platform, platform.reading() as session:
        digest = session.get(Submission, 2).digest
    (path,) = first_release.data_dir.rglob(digest)
    path.unlink() if damage == "missing" else path.write_bytes(b"rot")
    with pytest.raises(RequestError, match=f"{digest} is {damage}.*--skip-lost"):
        back_up(first_release, sink := io.BytesIO())
    with pytest.raises(RequestError, match=r"cut short|not a backup"):
        check_backup(io.BytesIO(sink.getvalue()), "site.tar")
    partial = back_up(first_release, skip_lost=True)
    assert check_backup(io.BytesIO(partial), "").lost == [f"The stored file {digest} is {damage}."]


@pytest.mark.parametrize("database", ["sqlite", variant("postgresql")])
def test_there_is_no_backup_of_no_site(new_site, database):
    settings = new_site(database)
    with pytest.raises(RequestError, match="no site here"):
        back_up(settings)
    assert list(settings.data_dir.glob("*.sqlite")) == []


@pytest.mark.parametrize(
    ("database", "when"),
    [("sqlite", "before"), pytest.param("postgresql", "meanwhile", marks=pytest.mark.slow)],
)
def test_a_site_with_an_account_is_never_overwritten(new_site, backup, database, when):
    class Source(io.BytesIO):
        def read(self, size):
            if when == "meanwhile" and len(backup) - size <= self.tell() < len(backup):
                site.user("early")
            return super().read(size)

    with open_platform(settings := new_site(database)) as platform:
        site = Site(platform, {})
        if when == "before":
            site.user("early")
        with pytest.raises(Conflict, match="only into an empty one"):
            restore_site(settings, Source(backup), "site.tar")
    left = rows_and_files(settings)
    assert (len(left["users"]), left["submissions"]) == (1, [])
    assert bool(left["files"]) == (when == "meanwhile")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.slow
def test_a_restore_that_fails_at_any_step_can_be_repeated(new_site, backup, database, monkeypatch):
    def fail(connection, revision):
        if revision == "head":
            raise KeyboardInterrupt
        upgrade_to(connection, revision)

    open_platform(settings := new_site(database)).close()
    with pytest.raises(RequestError, match="cut short"):
        restore(settings, backup[: len(backup) * 3 // 4])
    next(path for path in (settings.data_dir / "files").glob("??/*")).write_bytes(b"")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("competition.backup.restoring.upgrade_to", fail)
        restore(settings, backup)
    assert rows_and_files(settings)["users"] == []
    contents = restore(settings, backup)
    restored = rows_and_files(settings)  # It verifies each file, but the upload.
    assert (len(restored["users"]), len(restored["files"])) == (5, contents.files - 1)


@pytest.mark.slow
def test_a_restore_outlasts_a_deadlock_with_an_idle_worker(new_site, backup):
    waiting = text("SELECT count(*) FROM pg_locks WHERE relation IS NOT NULL AND NOT granted")
    with (
        open_platform(settings := new_site("postgresql")) as platform,
        ThreadPoolExecutor() as thread,
    ):
        with platform.writing() as worker:
            worker.execute(select(Worker))
            restoring = thread.submit(restore, settings, backup)
            eventually(lambda: worker.scalar(waiting), pause_seconds=0.02)
            assert worker.scalars(select(Submission)).all() == []
        assert restoring.result().rows["submissions"] == 8


@pytest.mark.slow
def test_passwords_work_under_a_new_secret_key_and_sessions_only_under_the_old(
    first_release, new_site, backup
):
    old_key = (first_release.data_dir / "secret-key").read_text()
    assert old_key.encode() not in backup
    restore(settings := new_site(), backup)

    def visitor_of(settings):
        app = create_app(settings)
        apps.enter_context(app.extensions["platform"])
        return Visitor(app)

    with ExitStack() as apps:
        old, new = visitor_of(first_release), visitor_of(settings)
        same_key = visitor_of(Settings(data_dir=settings.data_dir, secret_key=old_key))
        old.send("/login", email=ORGANIZER, password=PASSWORD)
        for visitor in (new, same_key):
            visitor.client.set_cookie("pgdl_session", old.client.get_cookie("pgdl_session").value)
        assert same_key.client.get("/account").status_code == 200
        assert new.client.get("/account").status_code == 302
        new.send("/login", email=ORGANIZER, password=PASSWORD)
        assert new.client.get("/account").status_code == 200


@pytest.mark.slow
def test_memory_does_not_grow_with_the_site(new_site, backup, tmp_path):
    """It has 24 MB of rows, and a file of 40 MB."""
    restore(large := new_site("postgresql"), backup)
    entry = {"competition_id": 1, "actor": "", "action": "x" * 12_000, "created_at": NOON}
    with open_platform(large) as platform, platform.writing() as session:
        session.execute(insert(AuditEntry), [entry] * 2000)
        platform.store.add_bytes(bytes(40_000_000))
    tables_at(revisions()[-1])  # Tracing the migrations would take seconds.
    with (tmp_path / "site.tar").open("w+b") as file:
        tracemalloc.start()
        try:
            back_up_site(large, file)
            file.seek(0)
            assert restore_site(new_site(), file, "site.tar").rows["audit_entries"] > 2000
            assert tracemalloc.get_traced_memory()[1] < 24_000_000
        finally:
            tracemalloc.stop()
