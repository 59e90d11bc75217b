import io
import itertools

import pytest

from competition.backup import back_up_site
from competition.infrastructure.settings import Settings
from tests.support.released import FOLDER, unpack
from tests.support.site import task_files

__all__ = ["task_files"]


@pytest.fixture
def new_site(request, tmp_path):
    """Makes the settings of a site that nothing has opened yet."""
    numbers = itertools.count()

    def new_site(database="sqlite", store="folder"):
        folder, urls = tmp_path / f"site {next(numbers)}", {}
        if database == "postgresql":
            server = request.getfixturevalue("postgresql_server")
            urls["database_url"] = url = server.create_database()
            request.addfinalizer(lambda: server.drop_database(url))
        if store == "s3":
            urls["store_url"] = request.getfixturevalue("s3_server").url_of(str(folder)[1:])
        return Settings(data_dir=folder, **urls)

    return new_site


@pytest.fixture
def first_release(tmp_path):
    """The settings of a data directory of the first release."""
    return unpack(FOLDER / "0001.tar.xz", tmp_path / "first")[0]


@pytest.fixture(scope="session")
def backup(tmp_path_factory):
    """The bytes of a backup of that directory."""
    sink = io.BytesIO()
    back_up_site(unpack(FOLDER / "0001.tar.xz", tmp_path_factory.mktemp("first"))[0], sink)
    return sink.getvalue()
