"""A backup or a restore that is stopped, or has no room, says so in a line and leaves nothing."""

import fcntl
import os
import struct
import subprocess
import sys
import termios

import pytest

from competition.infrastructure.store import FileStore
from tests.support.commands import PGDL, eventually, pgdl

pytestmark = pytest.mark.slow

WHILE_ROWS_ARE_FETCHED = """
def on_row(cursor, row):
    if "submitted_at" in [column[0] for column in cursor.description] and row[0] == 3:
        stop()
    return row

event.listen(Engine, "connect", lambda connection, _: setattr(connection, "row_factory", on_row))
"""
IN_A_FINALIZER = """
class Stops:
    __del__ = lambda _: stop()

def on_connect(*_):
    Stops()
    time.sleep(60)

event.listen(Engine, "connect", on_connect)
"""
STOPPED_PGDL = """
import signal, time
from sqlalchemy import Engine, event
from pgdl.cli import main

stop = lambda: signal.raise_signal(signal.SIGTERM)
{}
main()
"""


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder


@pytest.mark.parametrize("when", [WHILE_ROWS_ARE_FETCHED, IN_A_FINALIZER], ids=["rows", "gc"])
def test_sigterm_ends_a_backup(first_release, out, when):
    program = (sys.executable, "-c", STOPPED_PGDL.format(when))
    variables = {"PGDL_DATA_DIR": first_release.data_dir, "TMPDIR": out}
    stopped = pgdl("admin", "backup", out / "site.tar", program=program, **variables)
    assert (stopped.returncode, stopped.stderr.strip(), list(out.iterdir())) == (1, "Aborted!", [])


def test_the_next_backup_removes_what_a_killed_one_left(first_release, out):
    killing = STOPPED_PGDL.format(WHILE_ROWS_ARE_FETCHED).replace("SIGTERM", "SIGKILL")
    command, variables = ("admin", "backup", out / "site.tar"), {"TMPDIR": out.parent}
    variables["PGDL_DATA_DIR"] = first_release.data_dir
    killed = pgdl(*command, program=(sys.executable, "-c", killing), **variables)
    assert (killed.returncode, [path.name[:6] for path in out.iterdir()]) == (-9, [".pgdl-"])
    assert pgdl(*command, **variables).returncode == 0
    assert [(p.name, p.stat().st_mode & 0o777) for p in out.iterdir()] == [("site.tar", 0o600)]


def test_sigterm_ends_a_restore(backup, new_site, tmp_path, out):
    (file := tmp_path / "site.tar").write_bytes(backup)
    program = (sys.executable, "-c", STOPPED_PGDL.format(IN_A_FINALIZER))
    variables = {"PGDL_DATA_DIR": new_site().data_dir, "TMPDIR": out}
    stopped = pgdl("admin", "restore", file, program=program, **variables)
    assert (stopped.returncode, stopped.stderr.strip(), list(out.iterdir())) == (1, "Aborted!", [])


def test_sigterm_ends_a_backup_into_a_pipe_that_nobody_reads(first_release):
    FileStore(first_release.store_url).add_bytes(bytes(2**20))
    with subprocess.Popen(
        [*PGDL, "admin", "backup", "-"],
        env=os.environ | {"PGDL_DATA_DIR": str(first_release.data_dir)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:

        def waiting_bytes():
            return struct.unpack("i", fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4)))[0]

        eventually(lambda: waiting_bytes() > 2**15)
        process.terminate()
        assert (process.wait(30), process.stderr.read().strip()) == (1, b"Aborted!")


def test_a_full_standard_output_is_named(first_release):
    shell = ("sh", "-c", '"$@" >/dev/full', "sh", *PGDL)
    failed = pgdl("admin", "backup", "-", program=shell, PGDL_DATA_DIR=first_release.data_dir)
    assert (failed.returncode, failed.stderr) == (
        2,
        "Error: The backup cannot be written to the standard output: No space left on device.\n",
    )


def test_a_destination_without_room_is_named(first_release, out):
    limited = ("prlimit", "--fsize=200000", *PGDL)
    file = out / "site.tar"
    failed = pgdl("admin", "backup", file, program=limited, PGDL_DATA_DIR=first_release.data_dir)
    assert failed.stderr == f"Error: The backup cannot be written to {file}: File too large.\n"
    assert (failed.returncode, list(out.iterdir())) == (2, [])


def test_a_temporary_folder_without_room_is_named(backup, tmp_path, out):
    (file := tmp_path / "site.tar").write_bytes(backup)
    limited = ("prlimit", "--fsize=1000", *PGDL)
    failed = pgdl("admin", "restore", "--check", file, program=limited, TMPDIR=out)
    assert failed.stderr.startswith(f"Error: A temporary file cannot be written to {out}: ")
    assert (failed.returncode, list(out.iterdir())) == (2, [])
