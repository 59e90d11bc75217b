"""Every test of the records runs twice: embedded, and on PostgreSQL with Redis.

`@only_on("sqlite")` keeps a test to one of the two.
"""

import shutil

import pytest

from competition.infrastructure import database
from competition.infrastructure.migrations import migrate
from competition.infrastructure.settings import Settings
from competition.tables import Table
from competition.upgrade.opening import open_platform
from tests.support.mail import mail_server, post
from tests.support.site import fresh_data_dir, site, task_files, variant

__all__ = ["fresh_data_dir", "mail_server", "post", "site", "task_files"]

_EMPTY_ALL = f"""
    SET LOCAL session_replication_role = replica; -- In any order, that is.
    {"".join(f"DELETE FROM {table};" for table in Table.metadata.tables)}
    SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S';
"""


@pytest.fixture(scope="session")
def postgresql_engine(postgresql_server):
    """A new database and engine for each test would cost more than most tests do.

    So a test that alters tables makes a database of its own.
    """
    engine = database.connect(
        Settings(database_url=postgresql_server.create_database()).database_url
    )
    migrate(engine)
    yield engine
    engine.dispose()


@pytest.fixture(params=[variant("sqlite"), variant("postgresql")])
def settings(request, tmp_path):
    urls = {}
    if request.param == "postgresql":
        engine, broker = map(request.getfixturevalue, ("postgresql_engine", "redis_server"))
        with engine.begin() as connection:
            connection.exec_driver_sql(_EMPTY_ALL)
        broker.empty()
        urls = {"database_url": engine.url.render_as_string(False), "broker_url": broker.url}
    return Settings(data_dir=tmp_path / "site data", **urls)


@pytest.fixture
def platform(request, settings, fresh_data_dir):
    shutil.copytree(fresh_data_dir, settings.data_dir)
    with open_platform(settings) as platform:
        own = platform.engine
        if own.name == "postgresql":
            platform.engine = request.getfixturevalue("postgresql_engine")
        yield platform
        platform.engine = own
