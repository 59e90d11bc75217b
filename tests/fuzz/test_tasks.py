"""Whatever a task's files hold, they are read or the problem is named."""

import json
import math
import os
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.models.model_config import read_architecture
from tasks_data.predictions import read_predictions
from tasks_data.reference import check_reference, parse_reference, read_references
from tasks_data.storage.decoded import decode, map_decoded
from tasks_data.storage.layout import open_tasks
from tasks_data.storage.messages import Example, Tensor
from tasks_data.storage.shards import _checksum
from tasks_data.storage.weights import are_finite, read_weights
from tests.fuzz.mutations import NAMES, damaged, fuzz, mutated_json, mutated_zip
from tests.support.tasks import grid_reference, write_task

CONFIG = {
    "input_shape": [4],
    "input_dtype": "int32",
    "model_config": [
        {"layer_name": "Embedding", "input_dim": 9, "output_dim": 2, "name": "a"},
        {"layer_name": "Conv1D", "filters": 2.0, "kernel_size": [1], "name": "b"},
        {"layer_name": "Add", "inputs": ["a", "b"]},
        {"layer_name": "Dense", "units": 3, "activation": {"class_name": "ReLU", "config": {}}},
    ],
}
WEIGHTS = "input_data/task_a/model_0/weights.hdf5"


@cache
def valid_files():
    with TemporaryDirectory() as folder:
        paths = sorted(write_task(folder, axes=(1,), examples=2).rglob("*.*"))
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def require_valid(path):
    with open_tasks(path) as tasks:
        if problems := "".join(problem.text for task in tasks for problem in check_task(task)):
            assert b"\0" not in problems.encode()  # They are stored.
            raise InputError(problems)
    read_references(path)


def an_archive(rng, folder):
    (folder / "task.zip").write_bytes(mutated_zip(valid_files(), rng))
    require_valid(folder / "task.zip")


def a_folder(rng, folder):
    for name, content in valid_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    path = rng.choice(sorted(folder.rglob("*")))
    odd = rng.choice(["model_", "model_\n", "model_\udcff", "model_00", "shard_.tfrecord", "x"])
    if rng.random() < 0.3:
        path.rename(path.with_name(odd))
    else:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        links = [lambda p, to=to: p.symlink_to(to) for to in (path.name, ".", "..", "absent")]
        rng.choice([Path.mkdir, Path.touch, os.mkfifo, *links])(path)
    require_valid(folder)


def a_config(rng, folder):
    (folder / "config.json").write_bytes(mutated_json(CONFIG, rng))
    architecture = read_architecture(folder / "config.json")
    for index, sources in enumerate(architecture.sources()):
        assert sources and 0 <= min(sources) <= max(sources) <= index
    json.dumps([layer.arguments for layer in architecture.layers], ensure_ascii=False).encode()


def a_reference(rng, folder):
    reference = parse_reference(mutated_json(grid_reference((2, 1), (0.1, 0.2)), rng), "answers")
    check_reference(reference, ["model_0", "model_1"])
    assert all(map(math.isfinite, reference.gaps))
    json.dumps([reference.models, list(reference.axes)], ensure_ascii=False).encode()


def predictions(rng, folder):
    (folder / "a.predict").write_bytes(mutated_json({"model_0": 0.5, "1": "EXCEEDED"}, rng))
    values = read_predictions(folder)["a"]
    assert all(value is None or isinstance(value, float) for value in values.values())


def a_shard(rng, folder):
    """Its checksums are right, or they would stop nearly all damage."""

    def tensor(dtype, shape):
        if rng.random() < 0.3:
            shape = rng.choices([0, 1, -1, -2, 4, 2**31, 2**62], k=rng.choice([0, 1, 2, 3, 70]))
        content = {"tensor_content": bytes(4 * min(abs(math.prod(shape)), 99))}
        content = rng.choice([content] * 9 + [{"float_val": [math.nan]}, {"int_val": [-1]}])
        dimensions = [{"size": size} for size in shape]
        return Tensor(dtype=dtype, tensor_shape={"dim": dimensions}, **content).SerializeToString()

    example = Example()
    for key, value in ((b"inputs", tensor(rng.choice([1, 3]), [2])), (b"output", tensor(3, []))):
        example.features.feature.add(key=key).value.bytes_list.value.append(value)
    record = example.SerializeToString()
    record = damaged(record, rng) if rng.random() < 0.5 else record
    length = rng.choice([len(record)] * 9 + [0, 2**63]).to_bytes(8, "little")
    (folder / "shard").write_bytes(length + _checksum(length) + record + _checksum(record))
    decode([folder / "shard"], folder)
    assert [len(array) for array in map_decoded(folder)] == [1, 1]


def require_weights(path):
    are_finite(path)
    assert all(np.asarray(array).dtype.kind in "fiub" for array in read_weights(path))


def damaged_weights(rng, folder):
    (folder / "weights").write_bytes(damaged(valid_files()[WEIGHTS], rng))
    require_weights(folder / "weights")


def odd_weights(rng, folder):
    (folder / "weights").write_bytes(valid_files()[WEIGHTS])
    name = rng.choice(["layer_0/weight_0"] * 3 + ["layer_0", "model_weights"])
    values = [1, "text", [b"a"], np.zeros(2, "f4,f4"), np.ones(2, complex), np.zeros((0, 3))]
    values += [h5py.Empty("f4"), h5py.SoftLink(f"/{name}"), h5py.SoftLink("/"), np.dtype("f4")]
    with h5py.File(folder / "weights", "r+") as file:
        if rng.random() < 0.3:
            group, key = rng.choice([(file, "layer_names"), (file["layer_0"], "weight_names")])
            names = [rng.choice(NAMES).encode(errors="replace"), b"\xff", b"weight_0"]
            group.attrs[key] = rng.choice([*values[:7], np.array(rng.choices(names, k=2), "S")])
        else:
            file.pop(name, None)
            if rng.random() < 0.2:
                file.create_dataset(name, [rng.choice([2**20, 2**31])] * 2, "f4", chunks=True)
            else:
                file[name] = rng.choice(values)
    require_weights(folder / "weights")


@pytest.mark.parametrize(
    ("attempt", "times"),
    [
        (an_archive, 100),
        (a_folder, 100),
        (a_config, 400),
        (a_reference, 400),
        (predictions, 300),
        (a_shard, 400),
        (damaged_weights, 200),
        (odd_weights, 150),
    ],
)
def test_only_our_errors_come_out(attempt, times, tmp_path):
    fuzz(attempt, times, tmp_path)
