"""A private competition from invitation to citation: Chromium, nginx under a sub-path, and SMTP.

The slot is simulated. With TEST_SCREENSHOTS=FOLDER, each page is saved there at both widths.
"""

import os
import re
from zipfile import ZipFile

import PIL.Image
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from competition.accounts.users import create_user
from tests.support.browser import browser
from tests.support.commands import eventually, pgdl, running
from tests.support.mail import link_in, mail_server
from tests.support.person import PASSWORD, Person
from tests.support.scores import finish_run, sweep_all, wide_site, wide_task_files
from tests.support.servers import Nginx, free_port, started
from tests.support.site import MEASURE, fresh_data_dir, platform, settings

pytestmark = [pytest.mark.slow, pytest.mark.long]

__all__ = [
    "browser",
    "fresh_data_dir",
    "mail_server",
    "platform",
    "settings",
    "wide_site",
    "wide_task_files",
]

LONG_NAME = "The Institute for Very Long Names and Generalization Gaps"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def nginx(tmp_path, port):
    yield from started(Nginx, tmp_path / "nginx", upstream=port)


class Reader(Person):
    def __init__(self, browser, site_url, mail_server, email):
        super().__init__(browser, site_url)
        self.page.set_default_timeout(60_000)
        self._site_url, self._messages, self.email = site_url, mail_server.messages, email

    def open_mail(self, subject):
        """Waits for the message, and opens its link."""

        def find():
            own = (each for each in self._messages if each["To"] == self.email)
            return [each for each in own if subject in each["Subject"]]

        self._messages.remove(message := eventually(find, 60)[0])
        assert self.page.goto(self._site_url + link_in(message, self._site_url)).ok
        return message

    def accept_invitation(self):
        self.open_mail("You are invited")
        self.look("invitation"), self.follow("Create an account")
        self.press("Send the link", {"E-mail address": self.email})
        self.open_mail("Create your account")
        self.press("Create account", {"Name": self.email[0].upper(), "Password": PASSWORD})
        self.press("Accept the invitation")

    def look(self, name, check_access=False):
        """No page is wider than a phone, and a table's score is in view there."""
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth") == 390, name
        for cell in self.page.locator("td.score").all():
            box = cell.bounding_box()
            assert 0 <= box["x"] <= 390 - box["width"], name
        assert not self.violations
        if check_access:
            found = Axe().run(self.page)
            assert not found.violations_count, found.generate_report()
            self.violations.clear()  # The policy also refuses what axe itself tries to fetch.
        for width in (1280, 390) if (folder := os.getenv("TEST_SCREENSHOTS")) else ():
            self.page.set_viewport_size({"width": width, "height": 700})
            self.page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


def test_a_private_competition(browser, wide_site, nginx, port, mail_server, tmp_path):
    site = wide_site
    site.organize(results="sealed", settings={"draft": True})
    create_user(site.platform, "o@example.org", "Organizer", PASSWORD, is_admin=True)
    variables = {
        "PGDL_DATA_DIR": site.platform.settings.data_dir,
        "PGDL_SITE_URL": nginx.url,
        "PGDL_TRUSTED_PROXIES": 1,
        "PGDL_SMTP_URL": f"smtp://127.0.0.1:{mail_server.port}",
        "PGDL_MAIL_FROM": "pgdl@example.org",
    }
    with running("serve", "--port", port, "--no-worker", **variables) as serve:
        serve.wait_for("The site is at")
        organizer, a, b = (
            Reader(browser, nginx.url, mail_server, f"{x}@example.org") for x in "oab"
        )
        prepare(organizer, tmp_path)
        take_part(site, organizer, a, b, tmp_path)
        archive = conclude(site, organizer, a, b, tmp_path)
    assert " 418 " not in (nginx.folder / "access.log").read_text()
    verified = pgdl("verify", archive)
    assert "all 2 scores and their ranks were computed again" in verified.stdout, verified.stderr
    ZipFile(archive).extractall(tmp_path / "results")
    a.page.goto((tmp_path / "results/index.html").as_uri())
    a.look("archive"), a.follow("Development"), a.sees("Spectral norms"), a.look("archive-phase")


def prepare(organizer, folder):
    organizer.follow("Sign in")
    organizer.press("Sign in", {"E-mail address": organizer.email, "Password": PASSWORD})
    organizer.follow("Predicting Generalization", "Organize")
    organizer.page.get_by_label("Private:").check()
    settings = {"Contact address": "help@example.org", "Link to its forum": "https://example.org/f"}
    organizer.press("Save", settings | {"A description": True})
    organizer.press("Publish"), organizer.look("settings", check_access=True)
    PIL.Image.linear_gradient("L").resize((600, 120)).save(folder / "plot.png")
    organizer.follow("Pages")
    organizer.press("Upload the image", {"Image file": folder / "plot.png"})
    organizer.look("pages"), organizer.follow("Add a page")
    text = "# Welcome\n\n![A gradient](plot.png)\n\nRead [the small print](rules.md)."
    organizer.press("Save", {"Title": "Overview", "Text": text})
    organizer.follow("Edit the rules"), organizer.press("Save", {"Text": "Be fair."})
    (folder / "class.csv").write_text(
        "Name;Mail\nA;a@example.org\nB;b@example.org\nC;c@example.org\n"
    )
    organizer.follow("Invitations"), organizer.press("Invite", {"Or a file": folder / "class.csv"})
    organizer.sees("Invited: 3."), organizer.look("invitations", check_access=True)


def take_part(site, organizer, a, b, folder):
    assert a.page.get_by_text("No competition yet").is_visible()
    for number, (person, team) in enumerate(((a, "Typo"), (b, "Team B")), 1):
        person.accept_invitation()
        person.press("Create team", {"Team name": team, "I accept the rules": True})
        (folder / "complexity.py").write_bytes(MEASURE + b"# by %d" % number)
        person.follow("Submissions")
        person.press("Upload", {"Submission file": folder / "complexity.py"})
        person.awaits("queued"), finish_run(site, number, noise=number / 2)
        assert "not shown yet" in person.open_mail("has finished").get_content()
    a.look("submission"), a.follow("Overview")
    expect(a.page.get_by_alt_text("A gradient")).to_have_js_property("naturalWidth", 600)
    a.look("overview"), a.follow("Team")
    a.press("Rename the team", {"Another name": LONG_NAME})
    method = {"Description": "Spectral norms.", "Affiliations": "Example University"}
    a.press("Save the method", method | {"Link to a paper": "https://example.org/paper"})
    a.look("team", check_access=True)
    organizer.follow("Pages", "Edit the rules"), organizer.press("Save", {"Text": "Be kind."})
    a.open_mail("The rules have changed"), a.look("rules"), a.press("Accept these rules")
    organizer.follow("Post an announcement")
    organizer.press("Post", {"Title": "Halfway", "Text": "Keep going."})
    b.page.goto(b.open_mail("Halfway")["List-Unsubscribe"].strip("<>"))
    b.press("Unsubscribe"), b.look("unsubscribed"), b.follow("Choose all of your mail")
    expect(b.page.get_by_label("Announcements and changed rules")).not_to_be_checked()
    b.look("account", check_access=True)


def conclude(site, organizer, a, b, folder):
    sweep_all(site)
    organizer.follow("Teams"), organizer.look("teams"), organizer.follow("Identical programs")
    organizer.sees("#2"), organizer.look("identical")
    organizer.follow("Phases"), organizer.press("Close it now")
    organizer.press("Publish the results"), organizer.sees("Team B lacks a description")
    (
        organizer.follow("Review the code"),
        organizer.look("review"),
        organizer.follow("Teams", "Team B"),
    )
    organizer.press("Save the method", {"Description": "As the team told us."})
    organizer.look("team-for-organizers"), organizer.follow("Phases")
    organizer.press("Publish the results"), organizer.look("phases")
    organizer.press("Release the tasks"), sweep_all(site)
    b.page.locator("#password-to-delete").fill(PASSWORD), b.press("Delete your account")
    b.sees("Your account is deleted")
    assert "number 1 of 2" in a.open_mail("are published").get_content()
    a.sees(re.compile(f"{LONG_NAME} won with"))
    assert "Anonymous team 2" in a.leaderboard_rows()[1]
    a.sees(re.compile(r"Published on \d+ \w+ \d{4}"))
    a.look("leaderboard", check_access=True)
    with a.page.expect_download() as download:
        a.follow("results.zip")
    download.value.save_as(folder / "results.zip")
    a.follow("Submissions"), a.look("submissions")
    return folder / "results.zip"
