"""The site under gunicorn, behind the front server, on a socket that is already open."""

import gc
import hmac
import logging
import re
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from gunicorn.app.base import BaseApplication
from gunicorn.config import Config
from gunicorn.glogging import Logger
from werkzeug.exceptions import Forbidden
from werkzeug.wsgi import ClosingIterator

from competition.infrastructure.settings import Settings
from pgdl.hosting.front_server import RECEIPT_HEADER
from pgdl.hosting.responses import list_parts
from web.app import create_app
from web.transfers import ARRIVED_AT, END_TURN, SEND_PARTS

_RECEIPT = "HTTP_" + RECEIPT_HEADER.upper().replace("-", "_")
_ABOUT_A_REQUEST = re.compile(r"Error handling request|Invalid request from ip=[^ ]*(?=: )")
# The front server cannot queue streamed requests, since it cannot tell when a view has accepted
# one, and from then on only waits for its sender.
_STREAMED_TURNS = threading.Semaphore(4)
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _Logger(Logger):
    """Writes through our own log, and quotes no request: its path may be a secret link."""

    def setup(self, cfg: Config) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
        self.error_log.addFilter(_redact_request)


def _redact_request(record: logging.LogRecord) -> bool:
    if start := _ABOUT_A_REQUEST.match(str(record.msg)):
        record.msg, record.args = start[0], ()
    return True


class SiteServer(BaseApplication):
    def __init__(self, settings: Settings, listener: socket.socket, key: str) -> None:
        self._settings, self._descriptor, self._key = settings, listener.detach(), key
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._descriptor}",
            "workers": self._settings.site_processes,
            # They start on demand. Few run a view. The others only wait for a slow client: one
            # that sends an archive of tasks, or gets a zip that is written as it is sent.
            "threads": 2000,
            "worker_connections": 4000,
            # The front server closes idle connections, and may take days over a list of parts.
            "keepalive": 7 * 86_400,
            "forwarded_allow_ips": "",  # Whether to believe a proxy is for `web.proxies` to say.
            "graceful_timeout": 3,
            "loglevel": "warning",
            "logger_class": _Logger,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        app = create_app(self._settings)
        # A collection stops every request. By default there are many in each upload, and a full
        # one searches all modules.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        return partial(_serve_front_server, app, self._key)


def _serve_front_server(
    app: WSGIApplication, key: str, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """Serve only requests that have the key: other users of this machine can reach the port too."""
    given, _, receipt = environ.pop(_RECEIPT, "").partition(",")
    if not hmac.compare_digest(given.encode(), key.encode()):
        return Forbidden()(environ, start_response)
    environ["REMOTE_ADDR"], arrived_at = receipt.split(",")
    environ[SEND_PARTS] = list_parts
    with ExitStack() as turn:
        if arrived_at:
            environ[ARRIVED_AT] = datetime.fromtimestamp(float(arrived_at), UTC)
        else:
            turn.enter_context(_STREAMED_TURNS)
            environ[END_TURN] = turn.close
        body = app(environ, start_response)
    return ClosingIterator(body, partial(_drain, environ["wsgi.input"]))


def _drain(body: IO[bytes]) -> None:
    """Read the rest of a body. Closing a socket with unread data could lose an error response.

    The front server stops sending as soon as it has the response.
    """
    with suppress(OSError):
        while body.read(2**16):
            pass
