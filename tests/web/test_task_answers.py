"""What a site does with a task's answers: wrong ones, its secret, and the diagnostics."""

import io
import re
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from competition.access.roles import OPERATOR
from competition.organizing.judging import rerun
from competition.specs.manifest import store_task
from competition.tables import Task, TaskRun
from competition.tasks import changes
from competition.tasks.downloads import download_task
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks
from tasks_data.training.recipe import read_recipe
from tasks_data.training.task_build import TaskBuild
from tests.support.recipes import add_untrained_models, write_recipe
from tests.support.tasks import with_accuracies
from tests.support.visitor import Visitor

TASK = "/competitions/pgdl/organize/tasks/1"


@pytest.fixture
def admin(site):
    return site.user("admin", is_admin=True)


def answers(site, how):
    return with_accuracies(site.task_files["task_a"].reference.read_text(), how).encode()


def store_unchecked(site, content):
    """As an earlier release would have."""
    digest = site.platform.store.add_bytes(content)
    with site.platform.writing() as session:
        version = session.get(Task, 1).version
        version.manifest = version.manifest | {"reference": digest}


def test_a_correction_with_impossible_accuracies_is_refused(site, app, admin):
    site.organize(tasks=(), public=["task_a"])
    file = io.BytesIO(answers(site, lambda n, a, b: (a, 100 * b))), "model_configs.json"
    page = Visitor(app, admin).send(f"{TASK}/reference", file=file).text
    assert "model_configs.json has a test_acc outside 0 to 1" in page


def test_stored_ones_score_nothing_more_and_can_be_corrected(site, app, admin):
    site.organize()
    user, organizer = site.member("A"), Visitor(app, admin)
    earlier = site.upload(user)
    site.work()
    store_unchecked(site, answers(site, lambda n, a, b: (a, 100 * b)))
    later = site.upload(user)
    site.work()
    assert (site.report(user, later).verdict, site.report(user, later).score) == (
        "platform_fault",
        None,
    )
    assert "has a test_acc outside 0 to 1" in organizer.read(f"/submissions/{earlier}")
    assert "test_acc" not in Visitor(app, user).read(f"/submissions/{earlier}")
    assert "Correct the reference data" in organizer.read(TASK)

    change = site.act(changes.propose_reference, 1, answers(site, lambda n, a, b: (a, b)))
    site.act(changes.confirm_change, change)
    rerun(site.platform, OPERATOR, later)
    site.work()
    assert site.report(user, later).score == 100


def test_stored_ones_wholly_in_percent_score_as_before(site):
    site.organize()
    store_unchecked(site, answers(site, lambda n, a, b: (100 * a, 100 * b)))
    user = site.member("A")
    submission = site.upload(user)
    site.work()
    assert site.report(user, submission).score == 100


@pytest.mark.parametrize("secret", [None, False])
def test_a_built_task_keeps_its_setting_and_loses_its_secret(site, admin, tmp_path, secret):
    task_build = TaskBuild(read_recipe(write_recipe(tmp_path, secret=secret)), tmp_path / "built")
    add_untrained_models(task_build)
    with open_tasks(task_build.finish()) as (task,):
        manifest = store_task(site.platform.store, task, scored=True)
    site.manifest = lambda name: manifest
    site.organize(allow_rebuildable_tasks=secret is False)
    download = site.read(download_task, site.platform, admin, "pgdl", 1)
    with ZipFile(io.BytesIO(b"".join(download.chunks))) as archive:
        archive.extractall(tmp_path / "download")
    with open_tasks(tmp_path / "download") as (task,):
        assert read_reference(task.reference).secret is (secret is None)
    if secret is None:
        digits = task_build.secret_file.read_text().strip()
        raw = bytes.fromhex(digits)
        spellings = digits.encode(), str(int(digits, 16)).encode(), raw, raw[::-1]
        for folder in (tmp_path / "download", site.platform.settings.data_dir, task_build.folder):
            content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
            assert content and not any(spelling in content for spelling in spellings)


@pytest.mark.parametrize("is_from_the_release", [False, True])
def test_only_who_sees_the_models_learns_of_the_sign_and_the_ties(
    site, app, admin, client_of, is_from_the_release
):
    site.organize()
    user = site.member("A")
    for measure in (lambda gap, n: -gap, lambda gap, n: n // 7, lambda gap, n: 1):
        site.upload(user)
        site.work(measure)
    with site.platform.writing() as session:
        for run in session.scalars(select(TaskRun)) if is_from_the_release else ():
            new = ("negated_score", "ties")
            run.diagnostics = {k: v for k, v in run.diagnostics.items() if k not in new}
    remarks = ("negated measure would score 100.00", "mostly tied: only 2 differ", "is constant")
    for number, remark in enumerate(remarks, 1):
        path = f"/submissions/{number}"
        assert remark in Visitor(app, admin).read(path)
        own = [client_of(user).get(f"/api/v1{path}{end}").text for end in ("", "/diagnostics")]
        own.append(Visitor(app, user).read(path))
        assert not re.search(r"(?i)negated|\btie[ds]|constant", "".join(own))
    (task,) = client_of(admin).get("/api/v1/submissions/1/diagnostics").json["tasks"]
    assert task["diagnostics"]["negated_score"] == pytest.approx(100)
    assert task["diagnostics"]["ties"]["distinct_values"] == 8


def test_the_page_on_the_metric_says_what_a_wrong_sign_costs(visitor):
    assert re.search(r"a perfect one\s+43.4 in place of 100", visitor.read("/scoring"))
