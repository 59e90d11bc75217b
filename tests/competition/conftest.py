"""Every test of the records runs twice: embedded, and on PostgreSQL with Redis."""

import pytest

from competition.settings import Settings
from tests.support.site import fresh_data_dir, fresh_database, platform, site, task_files

__all__ = ["fresh_data_dir", "fresh_database", "platform", "site", "task_files"]


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """`@only_on("sqlite")` keeps a test to one of the two."""
    data_dir = tmp_path / "site data"
    if request.param == "sqlite":
        yield Settings(data_dir=data_dir)
        return
    records, broker = map(request.getfixturevalue, ("postgresql_server", "redis_server"))
    url = records.create_database(like=request.getfixturevalue("fresh_database"))
    broker.empty()
    yield Settings(data_dir=data_dir, database_url=url, broker_url=broker.url)
    records.drop_database(url)
