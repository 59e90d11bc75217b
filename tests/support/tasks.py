"""Small real tasks, written in milliseconds: linear models with random weights."""

import itertools
import json
import shutil
from pathlib import Path

import h5py
import numpy as np

from tasks_data.storage.shards import write_shard
from tasks_data.storage.weights import write_weights

FEATURES = 4
CLASSES = 3
OUTSIDE_FEATURES = ("a dataset with external storage", "an external link", "a virtual dataset")


def write_task(root, name="task_a", *, axes=(2, 2, 2), seed=0, flat=False, examples=20):
    """Writes a task under `root` and returns `root`.

    Every bias of model_N is N, so a measure can tell which model it was given.
    """
    rng = np.random.default_rng(seed)
    folder = Path(root, name) if flat else Path(root, "input_data", name)
    for split in ("train", "test"):
        inputs = rng.normal(size=(examples, FEATURES))
        labels = np.arange(examples) % CLASSES
        write_shard(folder / "dataset_1" / split / "shard_0.tfrecord", inputs, labels)
    reference = grid_reference(axes, rng.uniform(0, 0.5, size=np.prod(axes)))
    for key in reference:
        layers = [{"layer_name": "Dense", "units": CLASSES}]
        kernel = rng.normal(size=(FEATURES, CLASSES)).astype(np.float32)
        bias = np.full(CLASSES, int(key), np.float32)
        write_model(folder / f"model_{key}", [FEATURES], layers, [[kernel, bias]])
    answers = folder if flat else Path(root, "reference_data", name)
    answers.mkdir(parents=True, exist_ok=True)
    (answers / "model_configs.json").write_text(json.dumps(reference))
    return Path(root)


def write_tensorflow_only_task(root, name="task_a"):
    """Its model_3 computes in half precision, which PyTorch would round otherwise."""
    config = write_task(root, name) / "input_data" / name / "model_3/config.json"
    layers = [{"layer_name": "Dense", "units": CLASSES, "dtype": "mixed_float16"}]
    config.write_text(json.dumps({"input_shape": [FEATURES], "model_config": layers}))
    return Path(root)


def write_model(folder, input_shape, layers, weights):
    """The initial weights are half the trained ones."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"input_shape": input_shape, "model_config": layers}
    (folder / "config.json").write_text(json.dumps(config))
    write_weights(folder / "weights.hdf5", weights)
    write_weights(folder / "weights_init.hdf5", [[w / 2 for w in layer] for layer in weights])


def grid_reference(axes, gaps):
    """The content of a model_configs.json for a full grid with axes of these sizes."""
    points = itertools.product(*map(range, axes))
    return {
        str(number): {
            "hparams": {
                f"axis_{index}": {"possible_values": list(range(size)), "current_value": level}
                for index, (size, level) in enumerate(zip(axes, point, strict=True))
            },
            "metrics": {"train_acc": 1.0, "test_acc": 1.0 - float(gap)},
        }
        for number, (point, gap) in enumerate(zip(points, gaps, strict=True))
    }


def with_accuracies(text, how):
    """A model_configs.json in which model_N has those of `how(N, train_acc, test_acc)`."""
    reference = json.loads(text)
    for number, entry in reference.items():
        metrics = entry["metrics"]
        changed = how(int(number), metrics["train_acc"], metrics["test_acc"])
        metrics["train_acc"], metrics["test_acc"] = changed
    return json.dumps(reference)


def point_outside(path, member, outside, feature=OUTSIDE_FEATURES[0]):
    """Replaces a member of an HDF5 file by a bias that is kept in the file `outside`."""
    with h5py.File(path, "r+") as file:
        del file[member]
        if feature == "an external link":
            file[member] = h5py.ExternalLink(str(outside), "/bias")
        elif feature == "a virtual dataset":
            layout = h5py.VirtualLayout((CLASSES,), "f4")
            layout[:] = h5py.VirtualSource(str(outside), "bias", (CLASSES,))
            file.create_virtual_dataset(member, layout)
        else:
            file.create_dataset(member, (CLASSES,), "f4", external=[(str(outside), 0, 4 * CLASSES)])


def zip_folder(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder))
