"""Someone on the site's pages, without a browser."""

import io
import re

from tests.support.site import MEASURE
from web.login import SIGNED_IN_AT

PASSWORD = "corrèct horse"
SUBMISSIONS = "/competitions/pgdl/phases/phase-1/submissions"


class Visitor:
    """Sends forms as a browser does: with the token that a page gave it."""

    def __init__(self, app, user=None, signed_in_at=None):
        """A `user` is signed in by cookie, which spares the slow hash."""
        self.client, self._token = app.test_client(), None
        if user:
            with self.client.session_transaction() as cookie:
                cookie["_user_id"], cookie[SIGNED_IN_AT] = user.fs_uniquifier, signed_in_at

    def read(self, path):
        response = self.client.get(path)
        assert response.status_code == 200
        return response.text

    @property
    def token(self):
        if self._token is None:
            page = self.client.get("/login", follow_redirects=True).text
            self._token = re.search('name="csrf_token" value="([^"]+)"', page)[1]
        return self._token

    def send(self, path, /, **fields):
        response = self.client.post(path, data={"csrf_token": self.token, **fields})
        if path == "/logout":
            self._token = None
        return response

    def sign_up(self, path="/register", name="Participant"):
        return self.send(path, name=name, email="a@example.org", password=PASSWORD)

    def upload(self, content=MEASURE, filename="complexity.py"):
        return self.send(SUBMISSIONS, file=(io.BytesIO(content), filename))
