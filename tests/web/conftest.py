import pytest

from tests.support.site import fresh_data_dir, platform, settings, site, task_files
from web.app import create_app

__all__ = ["fresh_data_dir", "platform", "settings", "site", "task_files"]


@pytest.fixture
def app(platform):
    app = create_app(platform.settings)
    app.testing = True
    with app.extensions["platform"]:
        yield app
