"""No other place on the site gives a hidden task away."""

import io
import json
from zipfile import ZipFile

import pytest

from competition.access.lookup import find_competition
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict, NotFound
from competition.organizing import phases
from competition.organizing.applying import save_competition
from competition.specs.competition import CompetitionSpec
from competition.tasks import changes
from competition.tasks.downloads import download_task, list_tasks
from competition.tasks.exposure import existing_exposures
from tests.support.site import CLOSES, OPENS
from tests.support.upgrades import own_site, upgrade_from

__all__ = ["own_site"]


def problems(site, change_id):
    return " ".join(site.read(changes.find_change, OPERATOR, "pgdl", change_id).problems)


def other_competition(site, public=None, hidden=None):
    phase = {"slug": "one", "title": "Secret title", "opens": OPENS, "tasks": hidden or {}}
    plan = CompetitionSpec(slug="other", title="Other", public_tasks=public or {}, phases=[phase])
    save_competition(site.platform, plan)


def download(site, user, task_id=1):
    chunks = site.read(download_task, site.platform, user, "pgdl", task_id).chunks
    return " ".join(ZipFile(io.BytesIO(b"".join(chunks))).namelist())


def test_the_same_models_are_never_public_and_hidden(site):
    with pytest.raises(Conflict, match="both hidden and public"):
        site.organize(public=["task_a"])
    site.organize(public=["public"])
    for place, tasks in (
        (None, {"renamed": "task_a"}),
        (None, {"public": "task_a"}),
        ("phase-1", {"renamed": "public"}),
        ("phase-1", {"task_a": "public"}),
    ):
        assert "both hidden and public" in problems(site, site.propose(place, **tasks))
    hidden, new = site.manifest("task_a"), site.manifest("task_b")
    one_model = new.model_copy(update={"models": new.models | {"x": hidden.models["model_1"]}})
    trains_on_tests = new.model_copy(update={"train_shards": hidden.test_shards})
    for public in (one_model, trains_on_tests):
        with pytest.raises(Conflict, match="hidden task of another competition") as error:
            other_competition(site, public={"copy": public})
        assert "task_a" not in str(error.value)
    with pytest.raises(Conflict, match="public task of another competition"):
        other_competition(site, hidden={"copy": site.manifest("public")})


def test_a_change_that_waited_is_checked_again(site):
    site.organize()
    site.upload(site.member("A"))
    waiting = site.propose(task_b="task_b")
    assert not problems(site, site.propose(None, task_b="task_b"))
    with pytest.raises(Conflict, match="both hidden and public"):
        site.act(changes.confirm_change, waiting)


def test_a_public_task_can_be_hidden_only_until_a_team_has_downloaded_it(site):
    site.organize(public=["public", "task_b"])
    download(site, site.member("A"))
    site.organize(tasks=["task_b"])
    with pytest.raises(Conflict, match="former public task public"):
        site.organize(tasks=["public"])


def test_a_sealed_task_is_live_only_by_consent_and_released_only_once_published(site):
    terms = {"tasks": ["task_b"], "closes": CLOSES}
    site.organize(final={"results": "live"}, **terms)
    for results in ("sealed", "ladder"):
        with pytest.raises(Conflict, match="set allow_shared_tasks"):
            site.organize(final={"results": results}, **terms)
    final = {"results": "sealed", "closes": CLOSES, "allow_shared_tasks": True}
    site.organize(final=final, **terms)
    with pytest.raises(Conflict, match="released only once"):
        site.act(phases.release_tasks, "phase-1", CLOSES)
    site.act(phases.publish_results, "phase-2", CLOSES)
    site.act(phases.release_tasks, "phase-1", CLOSES)
    assert "model_configs.json" in download(site, site.member("A"))
    content = {"copy": site.manifest("task_b")}
    with pytest.raises(Conflict, match="both hidden and public"):
        other_competition(site, public=content)
    site.act(phases.release_tasks, "phase-2", CLOSES)
    other_competition(site, public=content)


def test_a_test_set_that_a_hidden_task_uses_is_left_out(site):
    site.organize(public=["public"])
    user = site.member("A")
    assert "/test/" in download(site, user)
    tests = {"test_shards": site.manifest("public").test_shards}
    other_competition(site, hidden={"task": site.manifest("task_b").model_copy(update=tests)})
    names = download(site, user)
    assert "/test/" not in names and "/train/" in names
    assert not site.read(list_tasks, user, "pgdl")[0].has_test_shards


def test_an_upgraded_site_withholds_a_public_task_that_is_also_hidden(own_site):
    site = own_site
    site.organize(public=["public"])
    user = site.member("A")
    copy = "UPDATE task_versions SET manifest = (SELECT manifest FROM task_versions WHERE id = 2)"
    upgrade_from(site, "0006", copy)
    with pytest.raises(NotFound):
        download(site, user)
    site.organize()
    (problem,) = site.read(lambda s: existing_exposures(s, find_competition(s, "pgdl")))
    assert "teams may have downloaded" in problem


def test_a_task_without_a_secret_is_hidden_only_where_its_phase_allows_it(site):
    site.organize(allow_rebuildable_tasks=True)
    reference = json.loads(site.task_files["task_a"].reference.read_text())
    content = json.dumps({k: v | {"secret": False} for k, v in reference.items()}).encode()
    site.act(changes.confirm_change, site.act(changes.propose_reference, 1, content))
    with pytest.raises(Conflict, match="secret: false"):
        site.organize(empty=True)
    site.organize()
    with pytest.raises(Conflict, match="allow_rebuildable_tasks"):
        site.act(changes.propose_reference, 1, content)
    rebuildable = site.manifest("task_b").model_copy(update={"is_rebuildable": True})
    site.manifest = lambda name: rebuildable
    assert "secret: false" in problems(site, site.propose(new="new"))
    assert not problems(site, site.propose(None, new="new"))
