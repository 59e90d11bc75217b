import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tasks_data.base.temporary import temporary_folder

KILLED = """
import os, pathlib, sys
from tasks_data.base.temporary import temporary_folder
with temporary_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "data").write_text("left")
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def left(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False)
    (data,) = tmp_path.rglob("data")
    return data


def use(parent):
    with temporary_folder(parent) as folder:
        (folder / "mine").write_text("mine")
        return [path.read_text() for path in folder.iterdir()]


def test_a_killed_owners_folder_is_removed(tmp_path, left):
    use(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_another_hosts_folder_stays(tmp_path, left):
    (left.parent.with_name("owner.lock")).write_text("another host\n")
    use(tmp_path)
    assert left.exists()


@pytest.mark.skipif(os.getuid() != 0, reason="Only root can give a folder away.")
def test_another_users_folder_stays(tmp_path, left):
    os.chown(left.parents[1], 12345, 12345)
    use(tmp_path)
    assert left.exists()


def test_a_folder_of_the_users_with_a_like_name_stays(tmp_path):
    (tmp_path / ".pgdl-data/tmp").mkdir(parents=True)
    (tmp_path / ".pgdl-written.json").touch()
    before = sorted(tmp_path.rglob("*"))
    use(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


def test_folders_in_use_stay(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(use, [tmp_path] * 200)) == [["mine"]] * 200
    assert list(tmp_path.iterdir()) == []
