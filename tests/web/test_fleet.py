import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr
from structlog.testing import capture_logs

from competition.queue.heartbeats import SlotReport, WorkerCondition, record_heartbeat
from tests.support.site import ON_CPU, slots_of
from tests.support.visitor import Visitor

NAME = 'host "1" <b>'


@pytest.fixture
def busy(site):
    site.organize()
    user = site.member("A", "<i>Team</i>")
    site.upload(user), site.work(), site.upload(user), site.claim()
    condition = WorkerCondition(version="0.1.0", free_disk_bytes=5 * 10**9)
    record_heartbeat(
        site.platform, "worker-1", "docker", slots_of(3, runtime=ON_CPU | {"gpu": "L4"}), condition
    )
    record_heartbeat(
        site.platform,
        NAME,
        "docker",
        slots_of(1),
        WorkerCondition(unhealthy_reason="Its disk is <short>."),
    )
    return site


def samples(response):
    families = text_string_to_metric_families(response.text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_the_page_and_the_api_show_workers_queue_and_hours(app, busy, client_of):
    admin = busy.user("admin", is_admin=True)
    page = Visitor(app, admin).read("/competitions/pgdl/organize/workers")
    for text in ("3 x L4", "5.0 GB", "1 of 3", "Paused", "is &lt;short&gt;", "&lt;i&gt;Team"):
        assert text in page
    answer = client_of(admin).get("/api/v1/competitions/pgdl/workers").json
    assert (answer["queue"]["models_waiting"], answer["queue"]["slots"]) == (7, 3)
    assert answer["workers"][1]["work"][0]["submission_id"] == 2
    assert answer["usage"][0]["team"] == "<i>Team</i>"


def test_the_api_describes_a_worker_by_the_fields_that_it_sends(busy, client_of):
    client = client_of(busy.user("admin", is_admin=True))
    paused = client.get("/api/v1/competitions/pgdl/workers").json["workers"][0]
    schemas = client.get("/api/v1/openapi.json").json["components"]["schemas"]
    assert paused["trouble"] == "Its disk is <short>."
    assert set(schemas["FleetReport.WorkerReport"]["properties"]) == set(paused)


def test_metrics_show_the_queue_only_to_the_token(app, busy):
    client, bearer = app.test_client(), {"Authorization": "Bearer sécret"}
    assert samples(client.get("/metrics")) == {("pgdl_slots",): 3}
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 403
    app.extensions["platform"].settings.metrics_token = SecretStr("secret")
    assert client.get("/metrics", headers=bearer).status_code == 403
    found = samples(client.get("/metrics", headers={"Authorization": "Bearer secret"}))
    expected = {
        ("pgdl_models", "waiting"): 7,
        ("pgdl_evaluations", "running"): 1,
        ("pgdl_evaluations_finished_total", "ok"): 1,
        ("pgdl_queue_stalled",): 0,
        ("pgdl_workers", "paused"): 1,
        ("pgdl_worker_busy_slots", "worker-1"): 1,
        ("pgdl_worker_busy_slots", NAME): 0,
    }
    assert {key: found[key] for key in expected} == expected


def test_a_request_that_fails_is_logged_without_its_path(app):
    app.testing = False
    app.add_url_rule("/<token>/<int:submission_id>", "broken", lambda **_: 1 / 0)
    with capture_logs() as logs:
        assert app.test_client().get("/hush/7").status_code == 500
    (entry,) = logs
    assert (entry["submission_id"], "hush" in str(entry)) == (7, False)


def test_a_card_that_is_out_shows_on_every_organizers_page_the_api_and_the_metrics(
    app, busy, client_of
):
    label, why = "GPU 1, NVIDIA H100", 'The worker "other" holds it.'
    record_heartbeat(
        busy.platform, "worker-1", "docker", [*slots_of(), SlotReport((), label, (why,))]
    )
    admin = busy.user("admin", is_admin=True)
    organizer = Visitor(app, admin)
    assert "A GPU takes no work." in organizer.read("/competitions/pgdl/organize/tasks")
    page = organizer.read("/competitions/pgdl/organize/workers")
    assert f"worker-1: {label} is out." in page and "holds it." in page
    answer = client_of(admin).get("/api/v1/competitions/pgdl/workers").json
    assert answer["workers"][1]["slot_problems"] == [
        {"gpu": label, "is_out": True, "problems": [why]}
    ]
    app.extensions["platform"].settings.metrics_token = SecretStr("secret")
    found = samples(app.test_client().get("/metrics", headers={"Authorization": "Bearer secret"}))
    assert found["pgdl_worker_gpus_out", "worker-1"] == found["pgdl_slots",] == 1
    assert found["pgdl_gpu_problem", label, why, "out", "worker-1"] == 1
