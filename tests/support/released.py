"""Fills a small site with every kind of data, and records what later releases must read from it.

To keep the present release's data directory and its backup in tests/released, run in the checkout:

    python -m tests.support.released COMMIT
"""

import io
import json
import sys
import tarfile
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, text

from competition import queue
from competition.accounts.tokens import issue_token
from competition.accounts.users import create_user, find_user
from competition.backup import back_up_site
from competition.infrastructure.settings import Settings
from competition.organizing.entrants import disqualify_team, grant
from competition.organizing.pages import announce
from competition.specs.competition import GrantSettings, Text
from competition.tables import (
    Announcement,
    ApiToken,
    AuditEntry,
    Grant,
    Membership,
    ModelRun,
    Page,
    Submission,
    TaskChange,
    TaskVersion,
    Team,
    User,
)
from competition.tasks.changes import propose_archive
from competition.teams.membership import join_team
from competition.upgrade.opening import open_platform
from ingestion_program.contract.verdicts import Verdict
from tasks_data.storage.layout import open_tasks
from tests.support.site import NOON, Site
from tests.support.tasks import write_task

FOLDER = Path(__file__).parents[1] / "released"
ORGANIZER, PASSWORD = "organizer@example.org", "corrèct horse"

_COLUMNS = {
    User: "email name password is_admin is_confirmed active fs_uniquifier created_at",
    ApiToken: "user_id name digest",
    Team: "name invitation disqualified",
    Membership: "user_id team_id is_approved left_at",
    Grant: "team_id phase_id extra_submissions",
    Page: "title markdown",
    Announcement: "title markdown created_at",
    AuditEntry: "actor action created_at",
    Submission: "team_id user_id digest charge carried_from_id is_step step_basis",
    TaskVersion: "task_id manifest",
    TaskChange: "title state upload",
    ModelRun: "task_run_id model state verdict value seconds peak_memory_bytes log error runtime",
}


def populate(site):
    """A Ladder and a sealed final, with an upload of tasks that waits.

    Submissions are scored, carried, failed, disqualified, half-done and queued.
    """
    platform = site.platform
    organizer = create_user(platform, ORGANIZER, "Organizer", PASSWORD, is_admin=True)
    issue_token(platform, ORGANIZER, "laptop")
    pages = {"Overview": '# Généralisation\n\n"$\\tau$" 100% 🎯'}
    final = {"results": "sealed"}
    site.organize(public=["public"], pages=pages, final=final, results="ladder", max_submissions=9)
    a, b, c = site.member("A"), site.member("B", "Équipe β"), site.member("C")
    invitation = site.read(lambda session: session.get(Team, 1).invitation)
    join_team(platform, site.user("d"), invitation, accepts_rules=True)
    site.act(announce, Text(title="Welcome", markdown="It's open."))
    site.act(grant, 2, "phase-1", GrantSettings(extra_submissions=2))

    site.baseline()
    for minutes, user in enumerate((a, b, c)):
        site.upload(user, NOON + timedelta(minutes=minutes, microseconds=1))
    site.upload(c, NOON + timedelta(hours=1))
    site.upload(a, phase="phase-2")
    finish(site)
    site.carry()
    finish(site)
    site.act(disqualify_team, 3, "Two accounts")
    site.upload(b)
    site.answer(site.claim(), Verdict.EXCEPTION, log="a line\n\0", error="ZeroDivisionError")
    site.upload(b)
    for _ in range(4):
        _answer(site, site.claim())
    assert site.claim()
    site.upload(a)
    propose_archive(platform, organizer, "pgdl", "phase-2", "more.zip", [b"waits for a worker"])


def finish(site):
    """Do all the work that is left, with values that depend on the submission and the model."""
    site.expire_leases()
    queue.sweep(site.platform)
    while claim := site.claim():
        _answer(site, claim)


def _answer(site, claim):
    number = int(site.names(claim)[1].removeprefix("model_"))
    value = (number + 1) * (claim.submission_id + 2) % 11 / 7
    site.answer(claim, value=value, seconds=0.1, peak_memory_bytes=5 * 2**30)


def describe(site):
    """As JSON. It leaves out what depends on the time, or on the order of the queue."""
    with site.platform.reading() as session:
        organizer = find_user(session, ORGANIZER)
        found = {
            table.__tablename__: [
                {name: getattr(row, name) for name in ("id", *names.split())}
                for row in session.scalars(select(table).order_by(table.id))
            ]
            for table, names in _COLUMNS.items()
        }
    found["reports"] = [asdict(site.report(organizer, s["id"])) for s in found["submissions"]]
    for report in found["reports"]:
        del report["queue_place"], report["worker_is_alive"]
    return _as_json(found) | {"leaderboards": leaderboards(site)}


def leaderboards(site):
    viewers = {"public": None, "organizer": site.read(find_user, ORGANIZER)}
    return {
        f"{phase}, {role}": _as_json(asdict(site.leaderboard(viewer, phase)))
        for phase in ("phase-1", "phase-2")
        for role, viewer in viewers.items()
    }


def only_recorded_keys(recorded, found):
    """`found` without the keys that a later release has added."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return {
            key: only_recorded_keys(recorded[key], found[key]) for key in recorded if key in found
        }
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        return list(map(only_recorded_keys, recorded, found))
    return found


def unpack(archive, folder):
    """Returns the settings of its data directory, and what was recorded of it."""
    with tarfile.open(archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's has none.
        tar.extractall(folder)
    recorded = json.loads((folder / "recorded.json").read_text())
    for board in (*recorded["at_first"]["leaderboards"].values(), *recorded["at_last"].values()):
        if board["sealed"]:  # Those releases gave away its tasks' names.
            board["tasks"] = []
    return Settings(data_dir=folder / "data"), recorded


def _as_json(value):
    return json.loads(json.dumps(value, default=str))


def _archive_this_release(root, commit):
    for seed, name in enumerate(("public", "task_a", "task_b")):
        write_task(root / "tasks", name, seed=seed)
    settings, packed = Settings(data_dir=root / "data"), io.BytesIO()
    with open_tasks(root / "tasks") as tasks, open_platform(settings) as platform:
        site = Site(platform, {task.name: task for task in tasks})
        populate(site)
        recorded = {"at_first": describe(site)}
        revision = site.read(lambda session: session.scalar(text("SELECT * FROM alembic_version")))
    with (root / "backup.tar").open("wb") as file:
        back_up_site(settings, file)
    with tarfile.open(fileobj=packed, mode="w:xz") as tar:
        tar.add(root / "backup.tar", "backup.tar")
        tar.add(settings.data_dir, "data")
        with open_platform(settings) as platform:
            finish(site := Site(platform, {}))
            recorded["at_last"] = leaderboards(site)
        (root / "recorded.json").write_text(json.dumps(recorded, indent=1))
        tar.add(root / "recorded.json", "recorded.json")
    with (FOLDER / f"{revision}-{commit}.tar.xz").open("xb") as file:
        file.write(packed.getvalue())
    return file.name


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        print(_archive_this_release(Path(name), sys.argv[1]))
