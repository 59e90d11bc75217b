"""In a real browser: axe, a phone's width, the dark theme and the keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from competition.queue.heartbeats import SlotReport, record_heartbeat
from competition.teams.membership import create_team
from tests.support.browser import browser, page
from tests.support.scores import add_entry, sweep_all, wide_site, wide_task_files
from tests.support.served import served
from tests.support.site import slots_of
from tests.support.visitor import Visitor

__all__ = ["browser", "page", "served", "wide_site", "wide_task_files"]

pytestmark = [pytest.mark.long, pytest.mark.slow]

HOME = "/competitions/pgdl"
PAGES = (
    "/",
    "/scoring",
    f"{HOME}/phases/phase-1/leaderboard",
    f"{HOME}/phases/phase-2/comparison",
    f"{HOME}/phases/phase-1/teams/1/history",
    f"{HOME}/phases/phase-1/submissions",
    f"{HOME}/organize/tasks/1",
    f"{HOME}/organize/phases/phase-1/runtime",
    f"{HOME}/organize/workers",
    "/submissions/1",
)


def test_pages_pass_axe_fit_a_phone_and_work_by_keyboard(wide_site, app, served, page, caplog):
    caplog.set_level("WARNING", "werkzeug")
    wide_site.organize(final={"results": "live"})
    admin = wide_site.user("admin", is_admin=True)
    create_team(wide_site.platform, admin, "pgdl", "W" * 60)
    for user, noise in ((admin, 0.5), (wide_site.member("B"), 1000)):
        for phase in ("phase-1", "phase-2"):
            add_entry(wide_site, user, noise, phase=phase)
    sweep_all(wide_site)
    out = SlotReport((), "GPU 1, NVIDIA H100", ("It failed its self-test.",))
    record_heartbeat(
        wide_site.platform, "w", "docker", [*slots_of(runtime={"tensorflow": "2.22.0"}), out]
    )
    cookie = Visitor(app, admin).client.get_cookie("pgdl_session")
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": served}])
    refused = []
    page.on("console", lambda message: refused.append(message.text))
    page.set_viewport_size({"width": 360, "height": 700})
    for number, path in enumerate(PAGES):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        assert page.goto(served + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert not refused, path
        found = Axe().run(page)
        assert not found.violations_count, f"{path}\n{found.generate_report()}"
        refused.clear()  # The policy also refuses what axe itself tries to fetch.

    page.get_by_role("radio", name="axis_0").focus()
    page.keyboard.press("ArrowRight")
    shown = page.get_by_role("img", name="value against the gap")
    assert "marked by axis_1" in shown.get_attribute("aria-label")
