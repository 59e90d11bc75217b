"""Tasks that an earlier release stored are examined for PyTorch."""

import io
import json
import sqlite3
from contextlib import closing

import pytest

from competition import queue
from competition.access.roles import OPERATOR
from competition.accounts.users import find_user
from competition.backup import back_up_site, restore_site
from competition.base.errors import Conflict
from competition.infrastructure.store import FileStore
from competition.organizing.fleet import list_workers
from competition.tables import Task
from competition.tasks import changes
from competition.tasks.downloads import list_tasks
from competition.tasks.preview import preview_change
from competition.upgrade.opening import open_platform
from tasks_data.runtime.frameworks import Framework
from tests.support import released
from tests.support.site import OBSTACLE, Site, variant, with_obstacle

READY_CHANGE = 1


@pytest.fixture
def old(tmp_path):
    """A released data directory. Its task_b has an obstacle, and so has a change to phase-1."""
    settings, _ = released.unpack(released.FOLDER / "0003-26afcc5.tar.xz", tmp_path)
    store = FileStore(settings.store_url)
    with closing(sqlite3.connect(settings.data_dir / "records.sqlite")) as database, database:
        version_id, text = database.execute(
            "SELECT task_versions.id, manifest FROM task_versions "
            "JOIN tasks ON tasks.id = task_id WHERE name = 'task_b'"
        ).fetchone()
        manifest = json.loads(text)
        model = manifest["models"]["model_2"]
        model["config"] = store.add_bytes(with_obstacle(store.read(model["config"])).encode())
        database.execute(
            "UPDATE task_versions SET manifest = ? WHERE id = ?", (json.dumps(manifest), version_id)
        )
        database.execute(
            "UPDATE task_changes SET phase_id = 1, state = 'ready', upload = NULL, tasks = ?",
            (json.dumps({"task_c": manifest}),),
        )
        database.execute("UPDATE phases SET results = 'ladder'")  # Both will have that task.
        database.execute(
            "INSERT INTO workers (name, sandbox, slots, seen_at) VALUES ('w', 'none', 1, date())"
        )
    return settings, model["config"]


def frameworks(site):
    return {task.name: task.frameworks for task in site.read(list_tasks, OPERATOR, "pgdl")}


def effects(site):
    with site.platform.reading() as session:
        change = changes.find_change(session, OPERATOR, "pgdl", READY_CHANGE)
        return " ".join(preview_change(session, site.platform.store, change).effects)


def assert_examined(platform):
    site, both = Site(platform, {}), list(Framework)
    assert frameworks(site) == {"public": both, "task_a": both, "task_b": ["tensorflow"]}
    assert OBSTACLE in effects(site)
    user = site.read(find_user, "a@example.org")
    with pytest.raises(Conflict, match="Final takes only TensorFlow"):
        site.upload(user, phase="phase-2", framework=Framework.TORCH)
    assert site.report(user, site.upload(user, framework=Framework.TORCH)).framework == "torch"
    assert {row.framework for row in site.leaderboard().rows} == {"tensorflow"}
    assert [worker.frameworks for worker in site.read(list_workers)] == [["tensorflow"]]


def test_when_the_site_opens(old):
    with open_platform(old[0]) as platform:
        assert_examined(platform)


@pytest.mark.parametrize("database", [variant("sqlite"), variant("postgresql")])
def test_when_a_backup_is_restored_into_a_running_site(old, new_site, database):
    backup, new = io.BytesIO(), new_site(database)
    back_up_site(old[0], backup)
    with open_platform(new) as platform:
        restore_site(new, io.BytesIO(backup.getvalue()), "backup.tar")
        assert_examined(platform)


def test_one_that_cannot_be_read_takes_no_pytorch_until_it_can(old):
    def obstacles():
        return site.read(lambda session: session.get(Task, 3).version.torch_obstacles)

    settings, digest = old
    (config,) = settings.data_dir.rglob(digest)
    away = config.rename(settings.data_dir / "away")
    with open_platform(settings) as platform:
        site = Site(platform, {})
        user = site.read(find_user, "a@example.org")
        assert frameworks(site)["task_b"] == ["tensorflow"] != frameworks(site)["task_a"]
        assert "has yet to be examined" in effects(site)
        with pytest.raises(Conflict, match="not been able to examine its tasks"):
            site.upload(user, phase="phase-2", framework=Framework.TORCH)

        with pytest.raises(Conflict, match="files of task_c could not be read"):
            site.act(changes.confirm_change, READY_CHANGE)

        away.rename(config)
        queue.sweep(platform)
        assert obstacles() is None
        open_platform(settings).close()
        assert OBSTACLE in obstacles()[0] and OBSTACLE in effects(site)
        site.act(changes.confirm_change, READY_CHANGE)
        assert frameworks(site)["task_c"] == ["tensorflow"]
