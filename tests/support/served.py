"""The site on a loopback port, in this process."""

from contextlib import contextmanager
from threading import Thread

import pytest
from werkzeug.serving import make_server

from web.app import create_app


@contextmanager
def serving(app):
    """Serves a WSGI app on a thread, and gives its address."""
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = Thread(target=server.serve_forever, args=(0.05,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture
def served(platform):
    """The address of the site, which is served until the test ends."""
    app = create_app(platform.settings)
    with app.extensions["platform"], serving(app) as address:
        yield address
