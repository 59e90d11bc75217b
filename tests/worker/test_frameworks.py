"""From uploads in a real browser to one leaderboard, with workers for one framework or both."""

import re

import pytest
from playwright.sync_api import expect

from competition.accounts.users import create_user
from competition.organizing.fleet import list_workers
from competition.teams.membership import create_team
from scoring_program.scores import score_submission
from tasks_data.reference import read_reference
from tasks_data.runtime.frameworks import Framework
from tests.support.browser import browser, page
from tests.support.commands import eventually, running
from tests.support.environments import python_without
from tests.support.sandboxes import IMAGES, launcher_for
from tests.support.served import served

pytestmark = pytest.mark.long

__all__ = ["browser", "page", "served"]

EMAIL, PASSWORD = "a@example.org", "a long enough password"
# Every bias of model_N is N, and the mean of its logits is close to that.
TORCH_ENTRY = """
import torch

def complexity(model, dataset):
    assert isinstance(model[0], torch.nn.Linear)
    return model(torch.zeros_like(next(iter(dataset.batches(4)))[0])).mean()
"""
KERAS_ENTRY = b"""
import tensorflow as tf

def complexity(model, dataset):
    return tf.reduce_mean(model(tf.zeros_like(next(iter(dataset.batch(4)))[0])))
"""


@pytest.fixture
def uploaded(site, served, page, tmp_path):
    """Team A has sent the PyTorch entry from its browser, and Team B the other. Returns B's."""
    site.organize(public=["public"])
    create_team(site.platform, create_user(site.platform, EMAIL, "A", PASSWORD), "pgdl", "Team A")
    (tmp_path / "complexity.py").write_text(TORCH_ENTRY)
    page.goto(f"{served}/login?next=/competitions/pgdl/phases/phase-1/submissions")
    page.get_by_label("E-mail address").fill(EMAIL)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.locator("#file").set_input_files(tmp_path / "complexity.py")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#live")).to_have_attribute("data-state", "queued")
    expect(page.get_by_role("main")).to_contain_text("PyTorch")
    user = site.member("B")
    return user, site.upload(user, content=KERAS_ENTRY)


def worker(site, kind, **options):
    settings = {"PGDL_DATA_DIR": site.platform.settings.data_dir, "PGDL_SANDBOX": kind, **IMAGES}
    return running("worker", "--slots", 1, **settings, **options)


def require_both_ranked(site, page, uploaded):
    task = site.task_files["task_a"]
    values = {"task_a": {model: int(model.removeprefix("model_")) for model in task.models}}
    score = score_submission({"task_a": read_reference(task.reference)}, values).average
    page.locator("#live[data-state=finished]").wait_for()
    assert eventually(lambda: site.report(*uploaded).verdict) == "ok"
    page.get_by_role("link", name="See the leaderboard").click()
    for team, framework in (("Team A", "PyTorch"), ("Team B", "TensorFlow")):
        row = page.get_by_role("row").filter(has_text=team)
        expect(row).to_contain_text(framework)
        expect(row).to_contain_text(re.compile(rf"\b{score:.2f}"))


@pytest.mark.parametrize("kind", ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)])
def test_one_worker_ranks_a_pytorch_entry_beside_a_tensorflow_one(site, page, uploaded, kind):
    for framework in Framework:
        launcher_for(kind, framework)
    with worker(site, kind):
        require_both_ranked(site, page, uploaded)


@pytest.mark.slow
def test_an_entry_waits_and_says_why_until_a_worker_has_its_framework(site, page, uploaded):
    for framework in Framework:
        launcher_for("bubblewrap", framework)
    with worker(site, "bubblewrap", PGDL_FRAMEWORKS="tensorflow"):
        assert eventually(lambda: site.report(*uploaded).verdict) == "ok"
        page.get_by_text("No running worker has PyTorch").wait_for()
        with (
            python_without(Framework.TENSORFLOW) as python,
            worker(site, "bubblewrap", program=(python, "-m", "pgdl")),
        ):
            require_both_ranked(site, page, uploaded)
            found = sorted(list(each.frameworks) for each in site.read(list_workers))
            assert found == [["tensorflow"], ["torch"]]


@pytest.mark.slow
def test_a_framework_that_fails_its_self_test_is_left_out_unless_it_is_named(site):
    """TensorFlow's image stands for one of PyTorch that is broken."""
    launcher_for("docker")
    broken = IMAGES | {"PGDL_TORCH_SANDBOX_IMAGE": IMAGES["PGDL_SANDBOX_IMAGE"]}
    settings = {"PGDL_DATA_DIR": site.platform.settings.data_dir, "PGDL_SANDBOX": "docker"}
    with running("worker", "--slots", 1, **settings, **broken) as command:
        command.wait_for("taking no PyTorch submissions")
        (report,) = eventually(lambda: site.read(list_workers))
        assert list(report.frameworks) == ["tensorflow"]
    with running("worker", PGDL_FRAMEWORKS="tensorflow,torch", **settings, **broken) as command:
        assert command.process.wait(120) == 2
        assert "failed its self-test with PyTorch" in command.output
