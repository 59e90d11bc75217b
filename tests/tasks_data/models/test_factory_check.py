"""A PyTorch task is checked, and its trust decided, without running its code."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from tasks_data.check import check_task
from tasks_data.models.trust import is_trusted, record_trust
from tasks_data.storage.code import MAX_CODE_BYTES, MAX_CODE_FILES, write_code
from tasks_data.storage.layout import ModelFiles, open_tasks
from tasks_data.storage.tensors import write_tensors
from tests.support.tasks import write_task
from tests.support.torch_tasks import CODE, write_torch_task


@pytest.fixture
def model(tmp_path):
    code = CODE | {"models.py": b"raise SystemExit('The code ran.')"}
    return write_torch_task(tmp_path / "tasks", code=code) / "input_data/task_a/model_1"


def problems(model):
    with open_tasks(model.parents[2]) as (task,):
        return [problem.text for problem in check_task(task)]


def configure(model, **changes):
    config = model / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))


def save_as_pytorch_does(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", b"")


def save_bfloat16(path):
    header = json.dumps({"w": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + bytes(2))


def test_clutter_and_an_attention_mask_are_no_problems(model):
    (model / "code/__pycache__").mkdir()
    (model / "code/__pycache__/models.pyc").touch()
    mask = np.triu(np.full((3, 3), -np.inf, np.float32), 1)
    write_tensors(model / "weights.safetensors", {"mask": mask})
    assert problems(model) == []


WEIGHTS, INITIAL = "weights.safetensors", "weights_init.safetensors"
FAULTS = {
    "code/notes.txt is not a .py file": lambda m: (m / "code/notes.txt").touch(),
    "code/link.py is a symbolic link": lambda m: (m / "code/link.py").symlink_to("models.py"),
    "code/up is a symbolic link": lambda m: (m / "code/up").symlink_to(".."),
    "code/a\\b.py needs a name": lambda m: (m / "code/a\\b.py").touch(),
    "code holds more than 2 MB": lambda m: (m / "code/a.py").write_bytes(bytes(MAX_CODE_BYTES)),
    "code holds more than 200 files": lambda m: write_code(
        m / "code", {f"{number}.py": b"" for number in range(MAX_CODE_FILES + 1)}
    ),
    "code/models.py is missing": lambda m: shutil.rmtree(m / "code"),
    "code is not used, as timm is built in": lambda m: configure(m, factory="timm"),
    "config.json: factory: expected FILE.py": lambda m: configure(m, factory="../a.py:build"),
    "config.json: factory: expected FILE.py:": lambda m: configure(m, factory="os:system"),
    "config.json: seed: unknown key": lambda m: configure(m, seed=1),
    "config.json: input_shape is (24,)": lambda m: configure(m, input_shape=[24]),
    "weights.pt is not allowed": lambda m: (m / WEIGHTS).rename(m / "weights.pt"),
    "last.CKPT is not allowed": lambda m: (m / "last.CKPT").touch(),
    f"{WEIGHTS} is missing": lambda m: (m / WEIGHTS).unlink(),
    f"{WEIGHTS} was written by torch.save": lambda m: save_as_pytorch_does(m / WEIGHTS),
    f"{WEIGHTS} is not a safetensors file": lambda m: (m / WEIGHTS).write_bytes(
        (m / WEIGHTS).read_bytes()[:-1]
    ),
    f"{WEIGHTS} holds w as BF16": lambda m: save_bfloat16(m / WEIGHTS),
    f"{WEIGHTS} holds weights that are not finite, in w": lambda m: write_tensors(
        m / WEIGHTS, {"w": np.array([0, np.nan])}
    ),
    f"{INITIAL} has other shapes": lambda m: write_tensors(m / INITIAL, {"head.bias": np.ones(1)}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file(model, message):
    FAULTS[message](model)
    (problem,) = problems(model)
    assert problem.startswith(f"model_1/{message}")


def test_keras_models_go_with_neither_pytorch_models_nor_their_inputs(model, tmp_path):
    keras = write_task(tmp_path / "keras") / "input_data/task_a/model_1"
    shutil.copy(model.parent / "dataset_1/dataset.json", keras.parent / "dataset_1")
    assert problems(keras) == [
        "dataset_1/dataset.json says as_given, which is only for PyTorch models."
    ]
    shutil.rmtree(model)
    shutil.copytree(keras, model)
    assert problems(model)[0].startswith("Its models must be of one kind")


@pytest.mark.parametrize(
    "change",
    [
        lambda model: (model / "code/parts/rows.py").write_text("import os"),
        lambda model: (model / "code/torch.py").touch(),
        lambda model: configure(model, factory="models.py:Net"),
        lambda model: configure(model, arguments={"classes": "4"}),
    ],
)
def test_trust_covers_exactly_the_code_and_its_call(model, tmp_path, monkeypatch, change):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    files = ModelFiles.in_folder(model)
    assert not is_trusted([files])
    record_trust(files)
    assert is_trusted([files, ModelFiles.in_folder(model.with_name("model_2"))])
    change(model)
    assert not is_trusted([files])
