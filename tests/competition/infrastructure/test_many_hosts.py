"""Processes that share a database server, and no folder."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from competition.base.errors import RequestError
from competition.infrastructure import database
from competition.infrastructure.migrations import (
    SchemaMismatch,
    migrate,
    revision_of,
    revisions,
    schema_transaction,
    upgrade_to,
)
from competition.infrastructure.platform import Platform
from competition.infrastructure.settings import Settings
from competition.infrastructure.store_check import require_shared_store
from competition.upgrade.opening import open_platform
from tasks_data.base.errors import InputError
from tests.support.commands import eventually
from tests.support.servers import free_port
from tests.support.site import only_on


def set_revision(platform, revision):
    with platform.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = :it"), {"it": revision})


def test_a_host_waits_for_the_one_that_is_making_the_tables(postgresql_server, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgresql_server.create_database())
    engine = database.connect(settings.database_url)
    waiting = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with ThreadPoolExecutor() as other_host:
        with schema_transaction(engine) as connection:
            opening = other_host.submit(Platform, settings, upgrade=False)
            eventually(lambda: connection.scalar(waiting))
            upgrade_to(connection, "head")
        with opening.result() as platform, platform.engine.connect() as connection:
            assert revision_of(connection) == revisions()[-1]
    engine.dispose()


def test_a_stricter_default_isolation_does_not_reach_our_transactions(postgresql_server, tmp_path):
    strict = "?options=-c default_transaction_isolation%3Dserializable"
    settings = Settings(
        data_dir=tmp_path, database_url=postgresql_server.create_database() + strict
    )
    with open_platform(settings) as platform:
        with platform.reading() as session:
            assert session.scalar(text("SHOW default_transaction_isolation")) == "serializable"
        with platform.writing() as session:
            assert session.scalar(text("SHOW transaction_isolation")) == "read committed"


def test_a_newer_schema_is_refused(platform, settings):
    set_revision(platform, "9999")
    try:
        with pytest.raises(SchemaMismatch, match=r"newer release: it has schema 9999.*Upgrade"):
            open_platform(settings)
    finally:
        set_revision(platform, revisions()[-1])


def test_a_newer_worker_leaves_a_shared_schema_to_the_site(postgresql_server, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgresql_server.create_database())
    engine = database.connect(settings.database_url)
    with schema_transaction(engine) as connection:
        upgrade_to(connection, "0001")
    with pytest.raises(SchemaMismatch, match=r"older release: it has schema 0001.*admin migrate"):
        open_platform(settings, upgrade=False)
    migrate(engine)
    engine.dispose()
    open_platform(settings, upgrade=False).close()


@only_on("postgresql")
def test_a_host_with_another_store_than_the_sites_is_refused(site, settings, tmp_path):
    site.organize()
    require_shared_store(site.platform)
    elsewhere = Settings(data_dir=tmp_path / "other host", database_url=settings.database_url)
    with (
        open_platform(elsewhere) as platform,
        pytest.raises(RequestError, match="tasks are not there"),
    ):
        require_shared_store(platform)


def test_a_wrong_password_or_port_is_named_and_no_password_is(postgresql_server, tmp_path):
    url, password = postgresql_server.url, postgresql_server.password
    wrong = {
        "authentication failed": url.replace(password, password[:-1]),
        "refused": url.replace(f":{postgresql_server.port}/", f":{free_port()}/"),
    }
    for cause, url in wrong.items():
        with pytest.raises(RequestError, match=f"PGDL_DATABASE_URL.*{cause}") as caught:
            open_platform(Settings(data_dir=tmp_path, database_url=url))
        assert password[:-1] not in str(caught.value)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg"])
def test_postgresql_is_named_in_any_of_the_usual_ways(scheme):
    settings = Settings(database_url=f"{scheme}://pgdl:hunter2@127.0.0.1/pgdl")
    assert settings.database_url == "postgresql+psycopg://pgdl:hunter2@127.0.0.1/pgdl"
    assert "hunter2" not in repr(settings)


def test_a_shared_folder_may_be_named_by_its_path():
    assert Settings(store_url="/mnt/our files").store_url == "file:///mnt/our%20files"


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("database_url", "pgdl:hunter2@127.0.0.1/pgdl"),
        ("database_url", "mysql://pgdl:hunter2@127.0.0.1/pgdl"),
        ("database_url", "postgresql://pgdl:a@hunter2@127.0.0.1/pgdl"),
        ("broker_url", "redis://:hunter2/a@127.0.0.1"),
        ("broker_url", "redos://:hunter2@127.0.0.1"),
        ("broker_url", "127.0.0.1:6379"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(name, url):
    with pytest.raises(InputError, match=f"PGDL_{name.upper()}: .*PASSWORD@HOST") as caught:
        Settings.load(**{name: url})
    assert "hunter2" not in str(caught.value)
