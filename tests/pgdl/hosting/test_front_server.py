"""The servers of `pgdl serve`, over real sockets."""

import io
import json
import random
import socket
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from zipfile import ZipFile

import httpx
import pytest
from sqlalchemy import update

from competition.accounts.tokens import issue_token
from competition.tables import Phase, Submission, TaskChange
from ingestion_program.contract.reading import MAX_UPLOAD_BYTES
from pgdl.hosting.front_server import RECEIPT_HEADER
from tests.support.commands import eventually, running
from tests.support.site import MEASURE, fresh_data_dir, platform, settings, site, task_files

pytestmark = pytest.mark.slow

__all__ = ["fresh_data_dir", "platform", "settings", "site", "task_files"]

SUBMISSIONS = "/api/v1/competitions/pgdl/phases/phase-1/submissions"
ARCHIVES = "/api/v1/competitions/pgdl/task-archives"
ZIP = {"Content-Type": "application/zip"}


@pytest.fixture
def serve(site, settings):
    site.organize(public=["public"])
    with running("serve", "--port", 0, "--no-worker", PGDL_DATA_DIR=settings.data_dir) as serve:
        yield serve
        assert "Traceback" not in serve.output


@pytest.fixture
def http(serve):
    with httpx.Client(
        base_url=serve.wait_for(r"http://\S+")[0], trust_env=False, timeout=60
    ) as http:
        yield http


@pytest.fixture
def begin(http):
    """Sends a request but for its last bytes. Returns the connection, and those."""

    def begin(request, withheld=0):
        connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", http.base_url.port)))
        body = request.read()
        cut = len(body) - withheld
        connection.request("POST", request.url.path, body[:cut], dict(request.headers))
        return connection, body[cut:]

    with ExitStack() as stack:
        yield begin


def bearer(site, user):
    return {"Authorization": f"Bearer {issue_token(site.platform, user.email, 'tests')}"}


def zipped(size):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("complexity.py", MEASURE)
        archive.writestr("data", random.Random(0).randbytes(size))
    return buffer.getvalue()


def answer(connection):
    response = connection.getresponse()
    return response.status, json.load(response)


def test_the_last_bytes_arrival_decides_and_cannot_be_forged(site, serve, http, begin):
    token = bearer(site, site.member("A"))

    def upload(number, **headers):
        files = {"file": ("complexity.py", MEASURE + b"# %d\n" % number)}
        return http.build_request("POST", SUBMISSIONS, files=files, headers=token | headers)

    with site.platform.writing() as session:  # No upload can be recorded meanwhile.
        in_time = [begin(upload(number))[0] for number in range(40)]
        straggler, rest = begin(upload(40), withheld=10)
        assert http.get("/healthz").status_code == 200
        closes_at = datetime.now(UTC)
        session.execute(update(Phase).values(closes_at=closes_at))
    straggler.send(rest)
    receipt = f"key,127.0.0.1,{closes_at.timestamp() - 60}"
    forged = upload(41, **{RECEIPT_HEADER: receipt, RECEIPT_HEADER.replace("-", "_"): receipt})
    for status, submission in map(answer, in_time):
        assert status == 201
        assert datetime.fromisoformat(submission["submitted_at"]) < closes_at
    for status, refusal in map(answer, (straggler, begin(forged)[0])):
        assert (status, "closed on" in refusal["message"]) == (403, True)

    listening = [
        c for p in serve.descendants() for c in p.net_connections() if c.status == "LISTEN"
    ]
    (backend,) = {each.laddr.port for each in listening} - {http.base_url.port}
    direct = http.get(f"http://127.0.0.1:{backend}/healthz", headers={RECEIPT_HEADER: receipt})
    assert direct.status_code == 403


def test_bodies_pass_whole_or_are_refused_with_the_reason(site, settings, http, begin):
    admin, member = bearer(site, site.user("admin", is_admin=True)), bearer(site, site.member("A"))
    large, uploads = zipped(20 * 2**20), settings.data_dir / "files/uploads"

    def chunked(content):
        return (content[at : at + 2**20] for at in range(0, len(content), 2**20))

    cut, _ = begin(http.build_request("POST", ARCHIVES, content=large, headers=admin | ZIP), 1)
    eventually(lambda: list(uploads.glob("*")))
    cut.sock.shutdown(socket.SHUT_WR)
    eventually(lambda: not list(uploads.glob("*")))
    assert site.read(lambda session: session.query(TaskChange).count()) == 0

    for content in (large, chunked(large)):
        assert http.post(ARCHIVES, content=content, headers=admin | ZIP).status_code == 202
    assert [path.read_bytes() for path in uploads.iterdir()] == [large, large]
    assert http.post(ARCHIVES, content=large, headers=member | ZIP).status_code == 403

    file = {"file": ("entry.zip", large)}
    assert http.post(SUBMISSIONS, files=file).status_code == 401
    sent = http.post(SUBMISSIONS, files=file, headers=member)
    back = http.get(f"{sent.headers['Location']}/archive", headers=member)
    assert ZipFile(io.BytesIO(back.content)).read("data") == ZipFile(io.BytesIO(large)).read("data")

    form = member | {"Content-Type": "multipart/form-data; boundary=x"}
    too_large = bytes(MAX_UPLOAD_BYTES + 2**20)
    for content in (too_large, chunked(too_large)):
        refused = http.post(SUBMISSIONS, content=content, headers=form)
        assert (refused.status_code, "limit is 50 MB" in refused.text) == (413, True)
    assert site.read(lambda session: session.query(Submission).count()) == 1


def test_a_download_that_fails_does_not_look_whole(site, settings):
    site.organize(public=["public"])
    token = bearer(site, site.user("admin", is_admin=True))
    for path in settings.data_dir.glob("files/??/*"):
        path.write_bytes(b"rot")
    with running("serve", "--port", 0, "--no-worker", PGDL_DATA_DIR=settings.data_dir) as serve:
        address = serve.wait_for(r"http://\S+")[0]
        with pytest.raises(httpx.TransportError):
            url = f"{address}/api/v1/competitions/pgdl/tasks/1/archive"
            httpx.get(url, headers=token, trust_env=False)
