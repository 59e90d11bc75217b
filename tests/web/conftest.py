import pytest

from competition.accounts.tokens import issue_token
from tests.support.mail import mail_server, post
from tests.support.site import fresh_data_dir, platform, settings, site, task_files
from tests.support.visitor import Visitor
from web.app import create_app

__all__ = ["fresh_data_dir", "mail_server", "platform", "post", "settings", "site", "task_files"]


@pytest.fixture
def app(platform):
    app = create_app(platform.settings)
    app.testing = True
    with app.extensions["platform"]:
        yield app


@pytest.fixture
def visitor(app):
    return Visitor(app)


@pytest.fixture
def client_of(app, site):
    """A client of the API, with a person's token."""

    def client_of(user):
        client = app.test_client()
        token = issue_token(site.platform, user.email, "tests")
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return client

    return client_of
