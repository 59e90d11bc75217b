import shlex
from functools import partial

import pytest
from click.testing import CliRunner

from pgdl.cli import main
from tests.support.commands import PGDL, pgdl
from tests.support.compose import CHECKOUT

SUMMARY = "5 accounts, 1 competition, 8 submissions"


@pytest.fixture
def admin(monkeypatch):
    monkeypatch.setattr("pgdl.cli.stop_as_on_ctrl_c", lambda: None)

    def admin(settings, *arguments, stdin=None):
        variables = {"PGDL_DATA_DIR": str(settings.data_dir)}
        command = ["admin", *map(str, arguments)]
        return CliRunner().invoke(main, command, stdin, variables, catch_exceptions=False)

    return admin


def test_a_backup_is_a_private_file_that_replaces_none(admin, first_release, new_site, tmp_path):
    file, empty = tmp_path / "site.tar", new_site()
    assert f"Backed up {SUMMARY}" in admin(first_release, "backup", file).stderr
    assert file.stat().st_mode & 0o777 == 0o600
    assert "site.tar exists" in admin(first_release, "backup", file).stderr
    assert f"site.tar is whole: {SUMMARY}" in admin(empty, "restore", "--check", file).stderr
    assert not empty.data_dir.exists()
    assert f"Restored {SUMMARY}" in admin(empty, "restore", file).stderr
    again = admin(empty, "restore", file)
    assert (again.exit_code, "only into an empty one" in again.stderr) == (2, True)


@pytest.mark.slow
def test_a_backup_goes_through_a_pipe(admin, first_release, new_site):
    piped = admin(first_release, "backup", "-").stdout_bytes
    assert f"Restored {SUMMARY}" in admin(new_site(), "restore", "-", stdin=piped).stderr


@pytest.mark.slow
def test_a_backup_that_is_redirected_into_a_file_is_private(admin, first_release, tmp_path):
    file = tmp_path / "site.tar"
    shell = ("sh", "-c", 'umask 022; "$@" >"$FILE"', "sh", *PGDL)
    pgdl("admin", "backup", "-", program=shell, FILE=file, PGDL_DATA_DIR=first_release.data_dir)
    assert file.stat().st_mode & 0o777 == 0o600
    assert "is whole" in admin(first_release, "restore", "--check", file).stderr


@pytest.mark.slow
def test_the_script_for_compose_writes_a_private_file_or_none(admin, first_release, tmp_path):
    (out := tmp_path / "out").mkdir()
    # In place of `docker compose exec -T site pgdl`, which also gives the command a pipe.
    compose = tmp_path / "compose"
    compose.write_text(f'shift 4; set -o pipefail; {shlex.join(PGDL)} "$@" | cat')
    back_up = partial(pgdl, program=[CHECKOUT / "deploy/backup"], COMPOSE=f"bash {compose}")
    assert back_up(out / "site.tar", PGDL_DATA_DIR=tmp_path / "no site").returncode == 2
    assert not list(out.iterdir())
    back_up(out / "site.tar", PGDL_DATA_DIR=first_release.data_dir)
    assert [file.stat().st_mode & 0o777 for file in out.iterdir()] == [0o600]
    assert "is whole" in admin(first_release, "restore", "--check", out / "site.tar").stderr
    assert "exists" in back_up(out / "site.tar").stderr


def test_a_backup_that_fails_leaves_no_file(admin, first_release, tmp_path):
    next((first_release.data_dir / "files").glob("??/*")).write_bytes(b"rot")
    (out := tmp_path / "out").mkdir()
    failed = admin(first_release, "backup", out / "site.tar")
    assert (failed.exit_code, list(out.iterdir())) == (2, [])
    assert "Left out: " in admin(first_release, "backup", "--skip-lost", out / "site.tar").stderr
