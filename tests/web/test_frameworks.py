"""Frameworks on the pages, in the API and in the exports."""

import csv
import io
from zipfile import ZipFile

import pytest

from ingestion_program.contract.reading import read_upload
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MEASURE, TORCH_MEASURE
from tests.support.visitor import SUBMISSIONS, Visitor

HOME = "/competitions/pgdl"
PHASE = f"{HOME}/phases/phase-1"
API = "/api/v1"
PHASE_SETTINGS = {"slug": "phase-1", "title": "Development", "opens": "2020-07-15T00:00:00Z"}
SAMPLES = {"tensorflow": "/sample-submission.zip", "torch": "/sample-submission-torch.zip"}


@pytest.fixture
def admin(site):
    return site.user("admin", is_admin=True)


def file(content=MEASURE):
    return io.BytesIO(content), "complexity.py"


def column(content, name):
    return {row[name] for row in csv.DictReader(content.decode("utf-8-sig").splitlines())}


def test_a_chosen_framework_waits_for_its_worker_and_is_shown_everywhere(
    app, site, admin, client_of
):
    site.organize(final={"results": "live"})
    site.start_worker(Framework.TENSORFLOW)
    member, organizer, api = Visitor(app, site.member("A")), Visitor(app, admin), client_of(admin)
    assert '<option value="torch"' in member.read(SUBMISSIONS)
    assert member.send(SUBMISSIONS, file=file(), framework="jax").status_code == 400
    member.send(SUBMISSIONS, file=file(), framework="torch")
    assert "earlier submission" not in member.read("/submissions/1")
    for path in ("/submissions/1", SUBMISSIONS):
        assert "No running worker has PyTorch" in member.read(path)
    assert "has PyTorch" in api.get(f"{API}/submissions/1").json["waiting_reason"]
    assert "Unknown until a worker has PyTorch" in organizer.read(f"{HOME}/organize/workers")
    assert api.get(f"{API}{HOME}/workers").json["workers"][0]["frameworks"] == ["tensorflow"]

    site.work()
    assert "· PyTorch ·" in member.read("/submissions/1")
    for path in (
        SUBMISSIONS,
        f"{PHASE}/leaderboard",
        f"{PHASE}/teams/1/history",
        f"{HOME}/organize/phases/phase-1/review",
        f"{HOME}/organize/phases/phase-1/carry",
    ):
        assert ">PyTorch</td>" in organizer.read(path), path
    for path, key in (("leaderboard", "entries"), ("submissions", "items"), ("finalists", "items")):
        assert api.get(f"{API}{PHASE}/{path}").json[key][0]["framework"] == "torch"
    finalists = ZipFile(io.BytesIO(api.post(f"{API}{PHASE}/finalists", json={}).data))
    exports = [f"{API}{PHASE}/leaderboard.csv", f"{API}/submissions/1/values.csv"]
    for content in (finalists.read("index.csv"), *(api.get(path).data for path in exports)):
        assert column(content, "framework") == {"torch"}


def test_the_api_chooses_limits_and_refuses(site, admin, client_of):
    def send(client, path="submissions", content=MEASURE, **fields):
        return client.post(f"{API}{PHASE}/{path}", data={"file": file(content), **fields})

    site.organize()
    member, organizer = client_of(site.member("A")), client_of(admin)
    assert send(member, framework="torch").json["framework"] == "torch"
    assert send(member, framework="").json["framework"] == "tensorflow"
    assert send(member, framework="jax").status_code == 400
    assert send(organizer, "baselines", name="B", framework="torch").json["framework"] == "torch"
    assert (
        organizer.put(f"{API}{PHASE}", json=PHASE_SETTINGS | {"frameworks": []}).status_code == 400
    )
    limited = organizer.put(f"{API}{PHASE}", json=PHASE_SETTINGS | {"frameworks": ["tensorflow"]})
    assert limited.json["frameworks"] == limited.json["accepted_frameworks"] == ["tensorflow"]
    refused = send(member, content=TORCH_MEASURE)
    assert refused.status_code == 409 and "takes only TensorFlow" in refused.json["message"]


def test_the_form_limits_a_phase_and_only_its_samples_are_offered(app, site, admin):
    site.organize()
    organizer, member = Visitor(app, admin), Visitor(app, site.member("A"))
    form = f"{HOME}/organize/phases/phase-1"
    fields = PHASE_SETTINGS | {"opens": "2020-07-15T00:00", "zone": "UTC", "takes_uploads": "on"}
    for taken in ("torch", "tensorflow", "tensorflow torch"):
        assert organizer.send(form, **fields, frameworks=taken).status_code == 303
        assert f'value="{taken}" selected' in organizer.read(form)
        for page in map(member.read, (f"{HOME}/", SUBMISSIONS)):
            assert [name for name, path in SAMPLES.items() if path in page] == taken.split()
    organizer.send(f"{form}/baseline", name="Norm", file=file(), framework="torch")
    assert site.claim().framework is Framework.TORCH


def test_each_sample_states_its_framework_and_is_in_the_kit(visitor):
    kit = ZipFile(io.BytesIO(visitor.client.get("/starting-kit.zip").data))
    for framework, path in SAMPLES.items():
        content = visitor.client.get(path).data
        assert read_upload(io.BytesIO(content), path).framework == framework
        assert kit.read(path[1:]) == content


def test_an_obstacle_is_named_to_organizers_and_not_to_participants(app, site, admin, client_of):
    site.organize()
    user = site.member("A")
    site.upload(user, content=TORCH_MEASURE)
    change_id = site.propose(task_a="float64")
    organizer, api = Visitor(app, admin), client_of(admin)
    change = f"{HOME}/organize/task-changes/{change_id}"
    assert "dtype = " in organizer.read(change) and "cancelled and refunded" in organizer.read(
        change
    )
    answer = api.get(f"{API}{HOME}/task-changes/{change_id}").json
    assert answer["preview"]["unsupported"] == [1]
    assert "dtype = " in answer["torch_obstacles"]["task_a"][0]

    organizer.send(f"{change}/confirm")
    for path in (change, f"{HOME}/organize/tasks/1"):
        assert "dtype = &#34;float64&#34;" in organizer.read(path)
    (task,) = api.get(f"{API}{HOME}/tasks").json["items"]
    assert task["frameworks"] == ["tensorflow"]
    assert task["torch_obstacles"] == answer["torch_obstacles"]["task_a"]

    member = Visitor(app, user)
    (phase,) = client_of(user).get(f"{API}{HOME}").json["phases"]
    assert (len(phase["frameworks"]), phase["accepted_frameworks"]) == (2, ["tensorflow"])
    cancelled, refused = member.read("/submissions/1"), member.upload(TORCH_MEASURE).text
    assert "a task that PyTorch cannot run" in cancelled and "this one is for PyTorch" in refused
    assert not [word for word in ("dtype", "Dense", "task_a") if word in cancelled + refused]
