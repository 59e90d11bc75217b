"""A real SMTP server on loopback, and a site's settings for it."""

import email
import email.policy
import re
from contextlib import ExitStack
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from pydantic import AnyUrl, HttpUrl

from competition.mail.delivery import deliver_mail
from competition.tables.base import utc_now
from tests.support.servers import free_port

SITE = "https://pgdl.example.org"


class MailServer:
    """`refusals` maps an address to the reply that it gets."""

    def __init__(self):
        self.port, self.messages, self.refusals = free_port(), [], {}
        self._running = ExitStack()

    def start(self):
        controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        controller.start()
        self._running.callback(controller.stop)

    def stop(self):
        self._running.close()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, _server, _session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.raw = envelope.content
        self.messages.append(message)
        return "250 OK"


class Post:
    """Sends a site's mail on demand, as its mail service would."""

    def __init__(self, platform, server):
        self._platform, self.server = platform, server

    def collect(self, **later):
        """The messages that are due now, or after the `timedelta` of these arguments."""
        while deliver_mail(self._platform, utc_now() + timedelta(**later)):
            pass
        messages, self.server.messages = self.server.messages, []
        return messages

    def subjects(self, **later):
        """Each message as its reader's handle and its subject, without the competition's title."""
        return sorted(
            f"{each['To'].partition('@')[0]}: {each['Subject'].partition(': ')[2]}"
            for each in self.collect(**later)
        )


def link_in(message, site=SITE):
    """The path of its first link."""
    return re.search(rf"{site}(/\S*)", message.get_content())[1]


@pytest.fixture
def mail_server():
    server = MailServer()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def post(platform, mail_server):
    """Turns the site's mail on. Ask for it before the `app`."""
    settings = platform.settings
    settings.site_url, settings.mail_from = HttpUrl(SITE), "pgdl@example.org"
    settings.smtp_url = AnyUrl(f"smtp://127.0.0.1:{mail_server.port}")
    return Post(platform, mail_server)
