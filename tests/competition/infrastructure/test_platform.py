import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from competition.infrastructure.database import database_now
from competition.infrastructure.settings import Settings
from competition.queue.heartbeats import Fleet, deregister_worker, live_fleet, record_heartbeat
from competition.tables import ApiToken, Table, Worker
from competition.tables.workers import HEARTBEAT_TIMEOUT
from competition.upgrade.opening import open_platform
from tasks_data.base.errors import InputError
from tests.support.site import only_on, profiles_of, slots_of

OPEN = """
import sys
from competition.infrastructure.platform import Platform
from competition.upgrade.opening import open_platform
from competition.infrastructure.settings import Settings
print("ready", flush=True)
sys.stdin.read()
print(open_platform(Settings(data_dir=sys.argv[1], database_url=sys.argv[2])).secret_key)
assert "tensorflow" not in sys.modules and "flask" not in sys.modules
"""


def test_the_migrations_make_the_tables_that_the_models_describe(platform):
    with platform.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


@only_on("sqlite")
@pytest.mark.slow
def test_processes_that_start_together_agree_on_one_site(settings):
    command = [sys.executable, "-c", OPEN, settings.data_dir, settings.database_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        assert one.stdout.readline() == two.stdout.readline() == "ready\n"
        one.stdin.close()
        two.stdin.close()
        keys = {one.stdout.read().strip(), two.stdout.read().strip()}
    assert (one.returncode, two.returncode) == (0, 0)
    assert keys == {(settings.data_dir / "secret-key").read_text()}


@only_on("sqlite")
def test_the_lock_file_is_private_and_stays_for_processes_that_wait_on_it(platform, settings):
    with (settings.data_dir / "opening.lock").open() as waiting:
        open_platform(settings).close()
        status = os.fstat(waiting.fileno())
    assert (status.st_nlink, status.st_mode & 0o777) == (1, 0o600)


@only_on("sqlite")
def test_the_generated_key_is_private_and_a_given_key_wins(platform, settings):
    assert (settings.data_dir / "secret-key").stat().st_mode & 0o777 == 0o600
    with open_platform(Settings(data_dir=settings.data_dir, secret_key="given")) as other:
        assert other.secret_key == "given"


@pytest.mark.parametrize("name", ["50% done?", "données #1", "a%20b"])
def test_any_folder_can_hold_a_site(tmp_path, name):
    with open_platform(Settings(data_dir=tmp_path / name)) as platform:
        platform.store.add_bytes(b"x")
    assert [child.name for child in tmp_path.iterdir()] == [name]
    assert {"records.sqlite", "broker.sqlite", "files"} <= {
        child.name for child in (tmp_path / name).iterdir()
    }


def test_folders_that_were_open_to_other_users_are_closed(tmp_path):
    data, files, shared = (tmp_path / name for name in ("data", "files", "shared"))
    for folder, mode in ((data, 0o755), (files, 0o775), (shared, 0o1777)):
        folder.mkdir()
        folder.chmod(mode)
    database = tmp_path / "records.sqlite"
    urls = {"store_url": str(files), "database_url": f"sqlite:///{database}"}
    open_platform(Settings(data_dir=data, **urls)).close()
    with pytest.raises(InputError, match="shared by all users"):
        open_platform(Settings(data_dir=shared))
    modes = [path.stat().st_mode & 0o7777 for path in (data, files, database, shared)]
    assert modes == [0o700, 0o770, 0o600, 0o1777]


def test_a_bad_setting_is_named_by_its_variable(monkeypatch):
    monkeypatch.setenv("PGDL_SITE_PROCESSES", "many")
    with pytest.raises(InputError, match=r"PGDL_SITE_PROCESSES: .*integer"):
        Settings.load()


def test_a_reader_neither_waits_for_a_writer_nor_sees_its_work(platform):
    with platform.writing() as writer, platform.reading() as reader:
        writer.add(Worker(name="w", sandbox="none", slots=1, seen_at=database_now(writer)))
        writer.flush()
        assert reader.scalar(select(func.count(Worker.id))) == 0


def test_foreign_keys_hold(platform):
    with pytest.raises(IntegrityError), platform.writing() as session:
        session.add(ApiToken(user_id=7, name="orphan", digest="0"))


def test_an_instant_in_any_zone_comes_back_in_utc(platform):
    instant = datetime(2027, 1, 10, 1, tzinfo=timezone(timedelta(hours=9)))
    with platform.writing() as session:
        session.add(Worker(name="w", sandbox="none", slots=1, seen_at=instant))
    with platform.reading() as session:
        stored = session.scalar(select(Worker.seen_at))
    assert (stored, stored.tzinfo) == (instant, UTC)


def test_only_workers_that_still_beat_are_counted(platform):
    record_heartbeat(platform, "one", "bubblewrap", slots_of(1))
    record_heartbeat(platform, "one", "bubblewrap", slots_of(2))
    record_heartbeat(platform, "two", "none", slots_of(1))
    with platform.writing() as session:
        assert live_fleet(session) == Fleet({profiles_of(): 3}, has_unsandboxed_worker=True)
        session.scalar(select(Worker).filter_by(name="two")).seen_at -= HEARTBEAT_TIMEOUT
        assert live_fleet(session) == Fleet({profiles_of(): 2}, has_unsandboxed_worker=False)
    deregister_worker(platform, "one")
    with platform.reading() as session:
        assert live_fleet(session).slots == 0


@only_on("postgresql")
def test_postgresql_compiles_no_query_even_after_a_rollback(platform):
    with platform.engine.connect() as connection:
        connection.exec_driver_sql("SELECT 1")
        connection.rollback()
        assert connection.exec_driver_sql("SHOW jit").scalar() == "off"
