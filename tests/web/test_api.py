import io
import re

from competition.queue.heartbeats import record_heartbeat
from ingestion_program.contract.reading import MAX_UPLOAD_BYTES
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MEASURE, NOON, slots_of

TEAMS = "/api/v1/competitions/pgdl/teams"
PHASE = "/api/v1/competitions/pgdl/phases/phase-1"


def upload(client, content=MEASURE, filename="complexity.py"):
    return client.post(f"{PHASE}/submissions", data={"file": (io.BytesIO(content), filename)})


def error_of(response):
    assert list(response.json) == ["message"]
    return f"{response.status_code} {response.json['message']}"


def test_a_program_joins_uploads_and_finds_itself_ranked(app, site, client_of):
    site.organize(public=["public"])
    site.baseline("Oracle")
    client = client_of(site.user("a"))
    joined = client.post(TEAMS, json={"name": "Team A"})
    assert (joined.status_code, joined.json["name"]) == (201, "Team A")
    sent = upload(client)
    assert (sent.status_code, sent.json["state"], sent.json["verdict"]) == (201, "queued", None)
    assert sent.location == f"/api/v1/submissions/{sent.json['id']}"
    site.work(log="hello")
    done = client.get(sent.location).json
    assert (done["state"], done["verdict"], done["score"]) == ("finished", "ok", 100)
    assert (done["tasks"], done["trial"]["log"]) == ({"task_a": 100}, "hello")
    board = app.test_client().get(f"{PHASE}/leaderboard").json
    assert [(e["rank"], e["team"], e["score"]) for e in board["entries"]] == [(1, "Team A", 100)]
    assert [(e["rank"], e["team"]) for e in board["baselines"]] == [(None, "Oracle")]


def test_a_failure_brings_advice_and_nothing_of_the_hidden_task(site, client_of):
    site.organize()
    client = client_of(site.member("A"))
    location = upload(client).location
    site.answer(site.claim(), Verdict.EXCEPTION, log="SECRET", error="SECRET")
    response = client.get(location)
    assert response.json["advice"] == Verdict.EXCEPTION.advice_on_hidden_models
    assert "SECRET" not in response.text
    assert error_of(client_of(site.member("B")).get(location)).startswith("404")


def test_a_sealed_leaderboard_is_for_organizers(site, client_of):
    site.organize(results="sealed")
    user = site.member("A")
    site.upload(user)
    site.work()
    assert client_of(user).get(f"{PHASE}/leaderboard").json["entries"] == []
    organizer = client_of(site.user("organizer", is_admin=True))
    assert organizer.get(f"{PHASE}/leaderboard").json["entries"][0]["score"] == 100


def test_a_missing_or_wrong_token_is_refused(app, site):
    site.organize()
    client = app.test_client()
    missing = upload(client)
    assert error_of(missing).startswith("401 Send an API token")
    assert missing.headers["WWW-Authenticate"] == "Bearer"
    wrong = client.get(f"{PHASE}/leaderboard", headers={"Authorization": "Bearer pgdl_é"})
    assert error_of(wrong) == "401 This API token is not valid."


def test_each_refusal_of_an_upload_has_its_status(site, client_of):
    site.organize(max_submissions=1)
    client = client_of(site.member("A"))
    assert error_of(upload(client_of(site.user("b")))).startswith("403 Join")
    assert error_of(client.post(f"{PHASE}/submissions")).startswith("400 file: Send a file")
    assert error_of(upload(client, b"text", "notes.zip")).startswith("400 notes.zip")
    too_large = client.post(
        f"{PHASE}/submissions",
        content_type="multipart/form-data; boundary=x",
        environ_overrides={"CONTENT_LENGTH": str(2 * MAX_UPLOAD_BYTES)},
    )
    assert error_of(too_large).startswith("413 That is too large. The limit is 50 MB")
    assert upload(client, MEASURE + b"#" * 100_000).status_code == 201
    assert error_of(upload(client)).startswith("429 Your team has no submission left")
    site.organize(closes=NOON)
    assert error_of(upload(client)).startswith("403 Development closed on")


def test_bad_requests_are_refused_in_json(site, client_of):
    site.organize()
    site.member("A")
    client = client_of(site.user("b"))
    for body, expected in {
        "{}": "400 name: Field required",
        "[]": "400 json: ",
        "{": "400 ",
        "[" * 50_000: "400 ",
        '{"name": 7}': "400 name: ",
        '{"name": "\\ud800"}': "400 ",
        '{"name": "team a"}': "409 There is already",
    }.items():
        response = client.post(TEAMS, data=body, content_type="application/json")
        assert error_of(response).startswith(expected)
    for path in (f"submissions/{10**30}", "competitions/%00/phases/x/leaderboard", "nothing"):
        assert error_of(client.get(f"/api/v1/{path}")).startswith("404")
    assert "The phases are phase-1" in error_of(client.get(f"{PHASE}0/leaderboard"))
    assert "POST" in client.put(TEAMS).headers["Allow"]


def test_the_description_lists_the_api_and_no_page(app):
    paths = app.test_client().get("/api/v1/openapi.json").json["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path]}
    assert described == {
        (method, re.sub(r"<\w+:(\w+)>", r"{\1}", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.endpoint.startswith("api_")
    }


def test_the_description_has_the_statuses_of_repeated_and_resumed_requests(app):
    paths = app.test_client().get("/api/v1/openapi.json").json["paths"]
    competition, phase = "/api/v1/competitions/{slug}", "/phases/{phase_slug}"
    for path in (competition + "/tasks/{task_id}", "/api/v1/submissions/{submission_id}"):
        responses = paths[f"{path}/archive"]["get"]["responses"]
        assert responses.keys() >= {"206", "304", "412", "416"}
        assert list(responses["206"]["content"]) == ["application/zip"]
    for path in (f"{phase}/leaderboard", "/images/{name}"):
        assert list(paths[competition + path]["get"]["responses"]["304"]) == ["description"]
    responses = paths[f"{competition}{phase}/submissions"]["post"]["responses"]
    for status in ("200", "201"):
        assert responses[status]["content"]["application/json"]["schema"] == {
            "$ref": "#/components/schemas/Submission"
        }


def test_health_follows_the_workers_and_the_database(app, platform, settings):
    client = app.test_client()
    record_heartbeat(platform, "worker-1", "bubblewrap", slots_of(2))
    assert client.get("/healthz").json == {"status": "ok", "slots": 2}
    app.extensions["platform"].engine.dispose()
    settings.data_dir.rename(settings.data_dir.with_name("unmounted"))
    assert error_of(client.get("/healthz")).startswith("503")
    assert client.get("/").status_code == 503
