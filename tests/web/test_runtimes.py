import pytest

from competition.queue.heartbeats import SlotReport, record_heartbeat
from tests.support.browser import browser, page
from tests.support.served import served
from tests.support.site import MODELS_PER_TASK, ON_CPU, ON_H100, slots_of
from tests.support.visitor import Visitor

__all__ = ["browser", "page", "served"]

ORGANIZE = "/competitions/pgdl/organize"
PHASE = "/api/v1/competitions/pgdl/phases/phase-1"
PHASE_SETTINGS = {"slug": "phase-1", "title": "Development", "opens": "2020-07-15T00:00:00Z"}
H100 = {
    "device": "gpu",
    "gpu": "NVIDIA H100",
    "threads": 1,
    "onednn": True,
    "versions": {"tensorflow": "2.21", "torch": "2.11"},
}


@pytest.fixture
def admin(site):
    """Of a phase that has one score from the CPU, and now only a worker with a GPU."""
    site.organize()
    site.upload(site.member("A")), site.work(runtime=ON_CPU)
    site.start_worker(runtime=ON_H100)
    return site.user("admin", is_admin=True)


def test_the_api_shows_previews_and_changes_the_pin(site, admin, client_of):
    api = client_of(admin)
    report = api.get(f"{PHASE}/runtime").json
    assert (report["pin"]["device"], report["pin"]["versions"]) == ("cpu", {"tensorflow": "2.21"})
    (worker,) = report["workers"]
    assert (worker["runtime"], worker["takes_work"]) == (H100, False)
    assert api.get("/api/v1/competitions/pgdl/workers").json["runtimes"] == [report]

    preview = api.post(f"{PHASE}/runtime/preview", json=H100).json
    assert (preview["rerun"], preview["models_to_run"]) == ([1], MODELS_PER_TASK)
    assert api.get(f"{PHASE}/runtime").json == report
    assert api.put(f"{PHASE}/runtime", json=H100).json == preview
    assert api.get(f"{PHASE}/runtime").json["pin"] == H100
    assert api.get(f"{PHASE}/leaderboard").json["entries"][0]["runtime_differs"]


def test_a_pin_that_no_worker_could_have_is_refused(admin, client_of):
    api = client_of(admin)
    for body, cause in [
        ({"device": "cpu", "gpu": "NVIDIA H100"}, "only where the device is gpu"),
        ({"device": "gpu", "gpu": "\0"}, "as a worker reports it"),
        ({"versions": {"torch": "2.11.0"}}, "minor version"),
        ({"versions": {"torch": 2.10}}, "string"),
        ({"versions": {"jax": "0.4"}}, "tensorflow"),
        ({"threads": 0}, "threads"),
    ]:
        response = api.put(f"{PHASE}/runtime", json=body)
        assert (response.status_code, cause in response.json["message"]) == (400, True), body


def test_the_api_changes_the_device_only_with_rescore(site, admin, client_of):
    api = client_of(admin)
    refused = api.put(PHASE, json=PHASE_SETTINGS | {"device": "gpu"})
    assert (refused.status_code, "would run again" in refused.json["message"]) == (409, True)
    assert (
        api.put(f"{PHASE}?rescore=true", json=PHASE_SETTINGS | {"device": "gpu"}).json["device"]
        == "gpu"
    )
    assert site.leaderboard().rescoring == 1


def test_the_phases_form_asks_before_a_new_device_runs_anything_again(app, site, admin):
    organizer, path = Visitor(app, admin), f"{ORGANIZE}/phases/phase-1"
    assert 'name="rescore"' not in organizer.read(path)
    form = PHASE_SETTINGS | {"opens": "2020-07-15T00:00", "zone": "UTC", "device": "gpu"}
    refused = organizer.send(path, **form)
    assert (refused.status_code, 'name="rescore"' in refused.text) == (409, True)
    assert organizer.send(path, **form, rescore="on").status_code == 303
    assert "Scored on another runtime" in Visitor(app).read(
        "/competitions/pgdl/phases/phase-1/leaderboard"
    )


def test_a_team_reads_why_its_upload_waits(app, site, admin, client_of):
    user = site.member("B")
    submission = site.upload(user)
    needs = "runtime: TensorFlow 2.21, CPU, 1 thread, oneDNN on"
    assert needs in client_of(user).get(f"/api/v1/submissions/{submission}").json["waiting_reason"]
    text = Visitor(app, user).read(f"/submissions/{submission}")
    assert needs in text and "Waiting for a worker." in text


def test_a_workers_words_stay_text(app, site, admin):
    out = SlotReport((), "GPU <i>1", ("It is <script>lost",))
    record_heartbeat(
        site.platform, "<u>w", "docker", [*slots_of(runtime=ON_CPU | {"gpu": '"><s>'}), out]
    )
    organizer = Visitor(app, admin)
    for path in ("workers", "phases/phase-1/runtime"):
        text = organizer.read(f"{ORGANIZE}/{path}")
        assert "&lt;u&gt;w" in text and "&#34;&gt;&lt;s&gt;" in text
        assert not [tag for tag in ("<i>1", "<script>lost", "<u>", "<s>") if tag in text]


@pytest.mark.slow
def test_an_organizer_moves_a_phase_to_a_workers_runtime_in_a_browser(
    app, site, admin, served, page
):
    cookie = Visitor(app, admin).client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": served}])
    page.goto(f"{served}{ORGANIZE}/phases")
    assert page.get_by_text("1 worker left out").is_visible()
    page.get_by_role("link", name="Runtime").click()
    page.get_by_role("button", name="Preview pinning to this").click()
    page.get_by_text("8 values are computed again.").wait_for()
    assert site.leaderboard().rescoring == 0
    page.get_by_role("button", name="Apply the change").click()
    page.get_by_text("Submissions that run again: 1.").wait_for()
    assert page.get_by_text("Matches", exact=True).is_visible()
    page.get_by_role("button", name="Preview", exact=True).click()
    page.get_by_text("stays pinned to").wait_for()
    assert site.claim(runtime=ON_H100)
