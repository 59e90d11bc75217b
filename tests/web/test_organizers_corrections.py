"""The forms with which organizers approve many people, move a task and open a benchmark."""

import re

from competition.organizing import phases
from tests.support.site import CLOSES
from tests.support.visitor import Visitor

ORGANIZE = "/competitions/pgdl/organize"


def test_the_ticked_registrations_are_approved_and_extensions_are_listed(site, app):
    site.organize(closes=CLOSES, settings={"registration": "approval"})
    admin = Visitor(app, site.user("admin", is_admin=True))
    site.member("A"), site.member("B"), site.member("C")
    admin.send(f"{ORGANIZE}/members/approve", members=["1", "3"])
    assert re.findall(r'name="members" value="(\d)"', admin.read(f"{ORGANIZE}/teams")) == ["2"]
    admin.send(
        f"{ORGANIZE}/teams/3/grants/phase-1", extra_submissions="2", closes="2031-02-03T00:00"
    )
    assert re.search(r"(?s)Team C.*3 Feb 2031", admin.read(f"{ORGANIZE}/extensions"))
    assert admin.send(f"{ORGANIZE}/organizers", email="new@example.org").location.endswith(
        "/invitations"
    )
    assert "new@example.org" in admin.read(f"{ORGANIZE}/invitations.csv")


def test_a_move_asks_first_and_a_benchmark_opens_once(site, app):
    site.organize(closes=CLOSES, tasks=["task_a", "public"], final={"results": "sealed"})
    admin = Visitor(app, site.user("admin", is_admin=True))
    site.upload(site.member("A")), site.work()
    asked = admin.send(f"{ORGANIZE}/tasks/2/move", phase="phase-2")
    assert (asked.status_code, 'name="rescore"' in asked.text) == (409, True)
    assert admin.send(f"{ORGANIZE}/tasks/2/move", phase="phase-2", rescore="on").status_code == 303
    site.act(phases.publish_results, "phase-1", CLOSES)
    assert "Open a benchmark" in admin.read(f"{ORGANIZE}/phases")
    admin.send(f"{ORGANIZE}/phases/phase-1/benchmark")
    assert "Open a benchmark" not in admin.read(f"{ORGANIZE}/phases")
    assert "No score yet" in admin.read("/competitions/pgdl/phases/benchmark/leaderboard")


def test_a_newcomer_is_told_of_locked_teams_and_organizers_when_they_open_a_benchmark(site, app):
    site.organize(closes=CLOSES, settings={"teams_lock": CLOSES})
    newcomer = Visitor(app, site.user("a"))
    for path in ("team", "phases/phase-1/submissions"):
        page = newcomer.read(f"/competitions/pgdl/{path}")
        assert ("needs an invitation" in page, "Create team" in page) == (True, False)
    assert newcomer.send("/competitions/pgdl/team", name="Late").status_code == 403
    admin = Visitor(app, site.user("admin", is_admin=True))
    site.act(phases.publish_results, "phase-1", CLOSES)
    admin.send(f"{ORGANIZE}/phases/phase-1/benchmark")
    assert "To let newcomers form teams" in admin.read(f"{ORGANIZE}/phases")
