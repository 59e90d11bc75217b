"""New tasks, checked with a real sandbox."""

import json

import pytest

from competition.access.roles import OPERATOR
from competition.tables import ChangeState
from competition.tasks import changes
from tests.support.tasks import point_outside, write_task, zip_folder
from tests.worker.slots import slot_for
from worker.context import WorkerContext
from worker.jobs.dispatch import dispatch
from worker.settings import WorkerSettings
from worker.workspace import hold_workspace


@pytest.mark.slow
def test_the_report_lists_every_problem_with_its_file(site, tmp_path):
    site.organize()
    task = write_task(tmp_path / "tasks", "task_c", flat=True) / "task_c"
    for model, layer in (
        ("model_1", {"layer_name": "Lambda"}),
        ("model_7", {"layer_name": "Dense", "units": 5}),
    ):
        (task / model / "config.json").write_text(
            json.dumps({"input_shape": [4], "model_config": [layer]})
        )
    (task / "model_2/weights.hdf5").write_bytes(b"half a file")
    (tmp_path / "outside").write_bytes(bytes(12))
    point_outside(task / "model_3/weights.hdf5", "layer_0/weight_1", tmp_path / "outside")
    (task / "model_configs.json").unlink()
    archives = {"tasks.zip": zip_folder(task.parent).read_bytes(), "tasks.tar.gz": b"\x1f\x8b"}
    broken, not_a_zip = (
        site.act(changes.propose_archive, "phase-1", name, [archives[name]]) for name in archives
    )

    settings = WorkerSettings(data_dir=tmp_path)
    with hold_workspace(tmp_path) as workspace:
        dispatch(WorkerContext.open(site.platform, settings, workspace), slot_for("bubblewrap"))

    change = site.read(changes.find_change, OPERATOR, "pgdl", broken)
    assert change.state is ChangeState.FAILED
    expected = (
        "task_c: model_1/config.json: model_config[0].layer_name: the layer 'Lambda' is not",
        "task_c: model_2/weights.hdf5 is not a Keras 2 weights file",
        "task_c: model_3/weights.hdf5 refers to another file",
        "task_c: model_configs.json is missing",
        "task_c: model_7: The model could not be loaded. weights.hdf5 has the shape",
    )
    for problem, start in zip(change.problems, expected, strict=True):
        assert problem.startswith(start)
    problems = site.read(changes.find_change, OPERATOR, "pgdl", not_a_zip).problems
    assert problems == ["tasks.tar.gz is a gzip archive, not a zip."]
