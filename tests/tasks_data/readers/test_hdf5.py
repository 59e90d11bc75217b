"""No reader of HDF5 follows a file to another."""

import os
import zipfile

import h5py
import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.importing.keras.saved import read_saved
from tasks_data.storage.layout import ModelFiles, open_tasks
from tasks_data.storage.weights import read_weights
from tests.support.tasks import OUTSIDE_FEATURES, point_outside, write_task

BIAS = "layer_0/weight_1"


@pytest.fixture
def task(tmp_path):
    return write_task(tmp_path, flat=True, axes=(1,)) / "task_a"


@pytest.fixture
def outside(tmp_path):
    """A pipe, so that a reader which opened it would never return."""
    os.mkfifo(tmp_path / "outside")
    return tmp_path / "outside"


@pytest.mark.parametrize("feature", OUTSIDE_FEATURES)
@pytest.mark.parametrize("name", ["weights.hdf5", "weights_init.hdf5"])
def test_the_check_names_it(task, outside, name, feature):
    point_outside(task / "model_0" / name, BIAS, outside, feature)
    with open_tasks(task) as (opened,):
        (problem,) = check_task(opened)
    assert problem.text.startswith(f"model_0/{name} refers to another file: '{BIAS}' is {feature}.")


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["tensorflow", "torch"])
def test_neither_framework_loads_it(task, outside, framework):
    load_model = pytest.importorskip(f"tasks_data.{framework}.model").load_model
    for name in ("weights_init.hdf5", "weights.hdf5"):
        point_outside(task / "model_0" / name, BIAS, outside)
        with pytest.raises(InputError, match=f"/{name} refers to another file"):
            load_model(ModelFiles.in_folder(task / "model_0"))


@pytest.mark.parametrize("feature", OUTSIDE_FEATURES)
def test_neither_kind_of_saved_model_is_imported(task, outside, tmp_path, feature):
    saved, zipped = task / "model_0/weights.hdf5", tmp_path / "m.keras"
    point_outside(saved, BIAS, outside, feature)
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("config.json", '{"config": {"layers": []}}')
        archive.write(saved, "model.weights.h5")
    for path in (saved, zipped):
        with pytest.raises(InputError, match=f"{path.name} refers to another file"):
            read_saved(path)


def test_a_soft_link_may_lead_only_within_the_file(task, outside):
    path = task / "model_0/weights.hdf5"
    before = read_weights(path)
    with h5py.File(path, "r+") as file:
        file.move("layer_0", "kept/layer")
        file["layer_0"], file["kept/loop"] = h5py.SoftLink("/kept/layer"), file["kept"]
    np.testing.assert_equal(read_weights(path), before)
    point_outside(path, "kept", outside, "an external link")
    with pytest.raises(InputError, match="'kept' is an external link"):
        read_weights(path)


def test_an_array_is_reached_only_by_its_name(task):
    path = task / "model_0/weights.hdf5"
    with h5py.File(path, "r+") as file:
        file["layer_0"].attrs.create("weight_names", [file[BIAS].ref], dtype=h5py.ref_dtype)
    with pytest.raises(InputError, match="its weight_names are not names"):
        read_weights(path)
