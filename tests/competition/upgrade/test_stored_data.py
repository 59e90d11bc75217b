"""The upgrade of stored data survives a kill, a second process and an unreadable task."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import Engine, event, select, update
from structlog.testing import capture_logs

from competition.infrastructure.platform import Platform
from competition.tables import Evaluation, TaskRun, TaskVersion
from competition.upgrade.opening import open_platform
from competition.upgrade.stored_data import upgrade_stored_data
from tests.support import released

KILLED_AT_THE_SECOND_SCORE = """
import os, signal, sys
from sqlalchemy import Engine, event
from competition.infrastructure.settings import Settings
from competition.upgrade.opening import open_platform

scores = []

@event.listens_for(Engine, "after_cursor_execute")
def kill(_connection, _cursor, statement, *_):
    if statement.startswith("UPDATE evaluations SET standard_error"):
        scores.append(statement)
        if len(scores) == 2:
            os.kill(os.getpid(), signal.SIGKILL)

open_platform(Settings(data_dir=sys.argv[1]))
"""


def first_release(folder):
    """Its scores have no statistics, and its tasks have not been examined."""
    return released.unpack(released.FOLDER / "0001.tar.xz", folder)[0]


def stored(platform):
    """What the upgrade fills in: the tasks' findings, and the scores' standard errors."""
    findings = select(TaskVersion.torch_obstacles, TaskVersion.reference_problems)
    errors = select(Evaluation.standard_error).where(
        Evaluation.is_official, Evaluation.score.is_not(None)
    )
    with platform.reading() as session:
        return (
            [tuple(row) for row in session.execute(findings.order_by(TaskVersion.id))],
            session.scalars(errors.order_by(Evaluation.id)).all(),
        )


def upgrade(platform):
    upgrade_stored_data(platform.engine, platform.store)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with open_platform(first_release(tmp_path_factory.mktemp("upgraded"))) as platform:
        findings, errors = stored(platform)
    assert findings == [([], [])] * 3 and len(errors) > 2 and None not in errors
    return findings, errors


@pytest.mark.slow
def test_the_next_start_finishes_what_a_killed_one_began(tmp_path, upgraded):
    settings = first_release(tmp_path)
    command = [sys.executable, "-c", KILLED_AT_THE_SECOND_SCORE, settings.data_dir]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    with Platform(settings) as platform:
        assert sum(error is not None for error in stored(platform)[1]) == 1
    with open_platform(settings) as platform:
        assert stored(platform) == upgraded


def test_several_may_upgrade_at_once(site):
    site.organize(tasks=["task_a", "task_b"])
    for letter in "AB":
        site.upload(site.member(letter))
    site.work(lambda gap, number: gap + number / 100)
    before = stored(site.platform)
    with site.platform.writing() as session:
        session.execute(update(TaskVersion).values(torch_obstacles=None, reference_problems=None))
        session.execute(update(Evaluation).values(standard_error=None))
        session.execute(update(TaskRun).values(standard_error=None, influence=None))
    assert stored(site.platform) == ([(None, None)] * 2, [None] * 2) != before
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(upgrade, [site.platform] * 3))
    assert stored(site.platform) == before


@pytest.mark.parametrize("fault", ["missing", "damaged", "a link to itself"])
def test_an_unreadable_task_holds_up_neither_the_start_nor_the_others(tmp_path, upgraded, fault):
    settings = first_release(tmp_path)
    with Platform(settings) as platform, platform.reading() as session:
        digest = session.get(TaskVersion, 2).manifest["reference"]
    (reference,) = settings.data_dir.rglob(digest)
    away = reference.rename(tmp_path / "away")
    if fault == "damaged":
        reference.write_text("{}")
    elif fault == "a link to itself":
        reference.symlink_to(reference)
    with capture_logs() as logs, open_platform(settings) as platform:
        findings, errors = stored(platform)
    assert findings == [([], []), ([], None), ([], [])]
    assert {error is None for error in errors} == {True, False}
    assert [log["item"] for log in logs if log["log_level"] == "warning"] == [
        "reference of task version 2",
        "scores on task versions [2]",
    ]
    away.replace(reference)
    with open_platform(settings) as platform:
        assert stored(platform) == upgraded


def test_an_upgraded_site_pays_four_queries(tmp_path):
    def note(_connection, _cursor, statement, *_):
        statements.append(statement.split()[0])

    statements = []
    with open_platform(first_release(tmp_path)) as platform:
        event.listen(Engine, "before_cursor_execute", note)
        upgrade(platform)
        event.remove(Engine, "before_cursor_execute", note)
    assert statements == ["SELECT"] * 4
