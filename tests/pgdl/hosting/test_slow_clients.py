"""Stalled connections to `pgdl serve` hold up nobody, and end."""

import socket
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from random import Random

import httpx
import pytest

from competition.accounts.tokens import issue_token
from competition.tables import TaskChange
from tests.support.commands import running
from tests.support.site import fresh_data_dir, platform, settings, site, task_files

pytestmark = pytest.mark.slow

__all__ = ["fresh_data_dir", "platform", "settings", "site", "task_files"]

TASK = "/api/v1/competitions/pgdl/tasks/1/archive"
EXPORT = "/api/v1/competitions/pgdl/export.zip"
ARCHIVES = "/api/v1/competitions/pgdl/task-archives"
ZIP = {"Content-Type": "application/zip"}
EMPTY_ZIP = b"PK\x05\x06" + bytes(18)
WEIGHTS = Random(0).randbytes(20 * 2**20)
ESTABLISHED = b"\x01"
STALL_SECONDS = 4
# The servers' processes import the main script too.
IMPATIENT = f"""
from pgdl.hosting import front_server
front_server.STALL_SECONDS, front_server.IDLE_SECONDS = {STALL_SECONDS}, {2 * STALL_SECONDS}
if __name__ == "__main__":
    from pgdl.cli import main
    main()
"""


@pytest.fixture
def http(site, settings, tmp_path):
    """An organizer's client of a site whose public task has the `WEIGHTS`."""
    task, weights = site.task_files["public"], tmp_path / "weights.hdf5"
    weights.write_bytes(task.models["model_7"].weights.read_bytes() + WEIGHTS)
    models = task.models | {"model_7": replace(task.models["model_7"], weights=weights)}
    site.task_files = site.task_files | {"public": replace(task, models=models)}
    site.organize(public=["public"])
    token = issue_token(site.platform, site.user("admin", is_admin=True).email, "tests")
    (script := tmp_path / "impatient.py").write_text(IMPATIENT)
    options = {"program": [sys.executable, script], "PGDL_DATA_DIR": settings.data_dir}
    with running("serve", "--port", 0, "--no-worker", **options) as serve:
        address, headers = serve.wait_for(r"http://\S+")[0], {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as http:
            yield http
        assert "Traceback" not in serve.output


@pytest.fixture
def connect(http):
    def connect(sent):
        connection = stack.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**14)
        connection.connect(("127.0.0.1", http.base_url.port))
        connection.sendall(sent)
        return connection

    with ExitStack() as stack:
        yield connect


def head(method, path, headers):
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n".encode()


def is_open(connection):
    return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) == ESTABLISHED


def test_stalled_connections_block_no_archive_and_end_while_a_slow_one_lasts(site, http, connect):
    token, long = {"Authorization": http.headers["Authorization"]}, {"Content-Length": 10**7}
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    uploads = [
        connect(sent)
        for sent in [
            head("POST", ARCHIVES, ZIP | long),
            head("POST", ARCHIVES, token | ZIP | long) + bytes(2**20),
        ]
        * 6
    ]
    assert http.post(ARCHIVES, content=EMPTY_ZIP, headers=ZIP).status_code == 202
    assert site.read(lambda session: session.query(TaskChange).count()) == 1
    with pytest.raises(BlockingIOError):  # So it did not wait for the first to time out.
        uploads[0].recv(1, socket.MSG_DONTWAIT)
    others = [
        connect(b""),
        connect(b"GET / HTTP/1.1\r\nHo"),
        connect(head("GET", "/healthz", {})),
        connect(head("GET", "/starting-kit.zip", {})),
        connect(head("POST", "/login", form | long) + bytes(2**19)),
        connect(head("GET", TASK, token)),
        connect(head("GET", TASK, token | {"Range": "bytes=0-100000"})),
        connect(head("GET", EXPORT, token)),
    ]
    slow, deadline = connect(head("GET", TASK, token)), time.monotonic() + 40
    while still_open := [n for n, each in enumerate(uploads + others) if is_open(each)]:
        assert slow.recv(2**12) and time.monotonic() < deadline, still_open
        time.sleep(0.1)
    assert is_open(slow)
    assert all(upload.recv(12) == b"HTTP/1.1 408" for upload in uploads)


def test_files_are_sent_in_ranges_and_never_whole_if_they_change_meanwhile(site, http):
    whole = http.get(TASK)
    assert WEIGHTS in whole.content and int(whole.headers["Content-Length"]) == len(whole.content)
    assert http.head(TASK).headers["Content-Length"] == whole.headers["Content-Length"]
    rest = http.get(TASK, headers={"Range": "bytes=5000000-", "If-Range": whole.headers["ETag"]})
    assert (rest.status_code, rest.content == whole.content[5_000_000:]) == (206, True)
    assert http.get(TASK, headers={"If-None-Match": whole.headers["ETag"]}).status_code == 304

    stored = site.platform.store.local_path(site.manifest("public").models["model_7"].weights)
    with http.stream("GET", TASK) as response, pytest.raises(httpx.TransportError):
        chunks = response.iter_bytes(2**19)
        next(chunks)
        with Path(stored).open("r+b") as file:
            file.seek(-(2**20), 2)
            file.write(b"rot")
        list(chunks)
