"""A site scores a task with missing cells and repeats as the command line does."""

import json
import shutil

import pytest

from competition.access.roles import OPERATOR
from competition.specs.manifest import store_task
from scoring_program.analysis import analyse_submission
from tasks_data.base.errors import InputError
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks
from tests.support.scores import sweep_all
from tests.support.site import Site, only_on
from tests.support.tasks import write_task


def write_sweep(root, axes, kept):
    """Keeps some models of a grid, whose last axis becomes the seed."""
    folder = write_task(root, axes=axes, flat=True, examples=4) / "task_a"
    entries = json.loads((folder / "model_configs.json").read_text())
    for number in list(entries):
        entries[number]["hparams"].popitem()
        if int(number) not in kept:
            del entries[number]
            shutil.rmtree(folder / f"model_{number}")
    (folder / "model_configs.json").write_text(json.dumps(entries))
    return folder


@only_on("sqlite")
def test_a_sweep_is_scored_with_its_error_and_chance_level(platform, tmp_path):
    with open_tasks(write_sweep(tmp_path, (3, 2, 2, 2), range(3, 24))) as (task,):
        site, reference = Site(platform, {task.name: task}), read_reference(task.reference)
        site.organize()
        submission_id = site.upload(site.member("A"))
        site.work(lambda gap, number: gap + number / 100)
    sweep_all(site)
    gaps = enumerate(reference.gaps, 3)
    values = {f"model_{number}": gap + number / 100 for number, gap in gaps}
    local = analyse_submission({"task_a": reference}, {"task_a": values})
    report = site.report(OPERATOR, submission_id)
    assert len(set(reference.settings)) == 11
    assert [report.score, report.standard_error, report.chance_95] == pytest.approx(
        [local.score, local.standard_error, local.chance_95]
    )


@only_on("sqlite")
def test_a_thin_sweep_may_be_public_but_not_hidden(platform, tmp_path):
    with open_tasks(write_sweep(tmp_path, (2, 2, 2, 1), {0, 3, 5, 6, 7})) as (task,):
        assert len(store_task(platform.store, task, scored=False).models) == 5
        with pytest.raises(InputError, match="too thin to score"):
            store_task(platform.store, task, scored=True)
