import io
import re

import pytest

from competition.accounts.users import create_user
from competition.queue.heartbeats import record_heartbeat
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MEASURE, NOON, slots_of
from tests.support.visitor import PASSWORD, SUBMISSIONS, Visitor

HOME = "/competitions/pgdl/"
LEADERBOARD = f"{HOME}phases/phase-1/leaderboard"
TEAM = f"{HOME}team"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def member(site, visitor):
    site.organize(public=["public"])
    visitor.sign_up()
    visitor.send(TEAM, name="Team A")
    return visitor


def test_the_sample_goes_from_download_to_the_leaderboard(site, member):
    assert "No score yet" in member.read(LEADERBOARD)
    sample = member.client.get("/sample-submission.zip").data
    page = member.upload(sample, "sample-submission.zip").location
    assert "data-changing" in member.read(page)
    assert "No worker is running" in member.read(page)
    site.work(log="printed in the trial")
    finished = member.read(page)
    assert "data-changing" not in finished
    assert "100.00" in finished
    assert "printed in the trial" in finished
    assert page in member.read(SUBMISSIONS)
    assert re.search(r"(?s)task_a.*Team A.*Your team.*100\.00.*100\.00", member.read(LEADERBOARD))


def test_a_refused_upload_says_why_on_the_form(site, member):
    response = member.upload(b"def measure(): ...")
    assert response.status_code == 400
    assert re.search(r'(?s)role="alert">[^<]*complexity.*type="file"', response.text)
    assert "Choose a zip" in member.upload(b"", "").text
    site.organize(closes=NOON)
    closed = member.read(SUBMISSIONS)
    assert "Development closed on" in closed
    assert 'type="file"' not in closed


def test_a_hidden_failure_shows_advice_and_no_log(site, member):
    page = member.upload().location
    site.answer(site.claim())
    site.answer(site.claim(), Verdict.TIME_LIMIT, log="SECRET", error="SECRET")
    assert f"{Verdict.TIME_LIMIT.advice} Run pgdl check" in member.read(page)
    assert "SECRET" not in member.read(page)


def test_no_page_of_a_sealed_phase_shows_a_score(site, member):
    site.organize(results="sealed")
    page = member.upload().location
    site.work()
    assert "sealed" in member.read(page)
    assert not [path for path in (page, SUBMISSIONS, LEADERBOARD) if "100.00" in member.read(path)]


def test_what_people_write_stays_text(site, visitor):
    markdown = f"**Rules** {MARKUP} [link](javascript:alert(1))"
    site.organize(public=["public"], title=MARKUP, pages={"Overview": "Hi", MARKUP: markdown})
    visitor.sign_up(name=MARKUP)
    visitor.send(TEAM, name=MARKUP)
    page = visitor.upload(filename=f"{MARKUP}.py").location
    site.work(log=MARKUP)
    for path in ("/", HOME, f"{HOME}pages/1", page, SUBMISSIONS, LEADERBOARD):
        text = visitor.read(path)
        assert "&lt;img src=x" in text
        assert "<img src=x" not in text
        assert 'href="javascript' not in text
    assert "<strong>Rules</strong>" in visitor.read(f"{HOME}pages/1")


@pytest.mark.slow
def test_an_account_from_the_command_line_signs_in_and_out(platform, visitor):
    create_user(platform, "organizer@example.org", "Organizer", PASSWORD)
    for email, password in (("organizer@example.org", "wrong"), ("b@example.org", PASSWORD)):
        refused = visitor.send("/login", email=email, password=password)
        assert "The e-mail address or the password is wrong." in refused.text
    signed_in = visitor.send(
        "/login?next=/healthz", email="Organizer@example.org", password=PASSWORD
    )
    assert signed_in.location == "/healthz"
    assert "Organizer" in visitor.read("/")
    visitor.send("/logout")
    assert "Organizer" not in visitor.read("/")


def test_a_refused_sign_up_keeps_what_was_typed(visitor):
    response = visitor.send("/register", name="Participant", email="a@example.org", password="x")
    assert response.status_code == 400
    assert "8 to 128 characters" in response.text
    assert 'value="a@example.org"' in response.text


@pytest.mark.parametrize(("wanted", "given"), [(HOME, HOME), ("//example.org", "/")])
def test_signing_up_leads_back_but_never_to_another_site(visitor, wanted, given):
    assert visitor.sign_up(f"/register?next={wanted}").location == given


def test_a_cookie_alone_can_do_nothing(site, member):
    upload = {"file": (io.BytesIO(MEASURE), "complexity.py")}
    forged = member.client.post(SUBMISSIONS, data=upload)
    assert (forged.status_code, "This form has expired" in forged.text) == (400, True)
    assert member.client.post("/logout").status_code == 400
    assert member.client.post(f"/api/v1{SUBMISSIONS}").status_code == 401
    assert site.claim() is None


def test_a_visitor_is_asked_to_sign_in(site, visitor):
    site.organize()
    submission = site.upload(site.member("A"))
    assert "Create an account" in visitor.read(SUBMISSIONS)
    for response in (visitor.client.get(f"/submissions/{submission}"), visitor.upload()):
        assert response.location.startswith("/login?next=")


def test_every_page_has_a_strict_policy_and_warns_of_a_missing_sandbox(site, visitor):
    assert "No competition yet" in visitor.read("/")
    site.organize(empty=True)
    assert "1 being prepared" in visitor.read(HOME)
    assert "No sandbox" not in visitor.read("/")
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    for path in ("/", "/login", "/register", HOME, LEADERBOARD, SUBMISSIONS, f"{HOME}pages/3"):
        response = visitor.client.get(path)
        assert "No sandbox" in response.text
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'; ")
        assert not re.search(r'(src|href)="(https?:)?//| style=|<script>', response.text)


def test_an_invitation_link_leads_into_the_team_once_the_rules_are_accepted(app, site, member):
    site.organize(settings={"rules": "Be fair."})
    link = re.search(r"/invitations/\w+", member.read(TEAM))[0]
    assert f"/register?next={link}" in Visitor(app).read(link)
    mate = Visitor(app, site.user("mate"))
    assert "Accept the rules" in mate.send(link).text
    assert "Participant" in mate.read(mate.send(link, rules="on").location)


def test_the_data_tab_says_nothing_of_the_test_set_of_a_task_that_is_being_prepared(site, visitor):
    site.organize(public=("task_b",), empty=True)
    page = visitor.read("/competitions/pgdl/data")
    assert "Being prepared" in page
    assert "Not included" not in page
