"""The site on a loopback port, in this process."""

from threading import Thread

import pytest
from werkzeug.serving import make_server

from web.app import create_app


@pytest.fixture
def served(platform):
    """Its address."""
    app = create_app(platform.settings)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = Thread(target=server.serve_forever)
    with app.extensions["platform"]:
        thread.start()
        yield f"http://127.0.0.1:{server.port}"
        server.shutdown()
        thread.join()
