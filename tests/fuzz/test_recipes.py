"""Whatever a recipe and its data hold, it is ready to train or the mistake is named."""

import gzip
import io
import json
import pickle
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

from tasks_data.importing.runs import default_axes, read_runs
from tasks_data.reference import reference_text
from tasks_data.sweeps.design import read_design
from tasks_data.training.datasets import load_split
from tasks_data.training.recipe import read_recipe
from tasks_data.training.settings import Data
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.validation import require_effective
from tests.fuzz.mutations import NAMES, damaged, fuzz, mutated_json, mutated_zip, zipped

RECIPE = {
    "name": "mine",
    "data": {"dataset": "npz", "path": "../x.npz", "train_size": 10, "label_noise": 0.1, "seed": 1},
    "family": "vgg",
    "axes": {"width": [4, 8], "learning_rate": [0.1, "1e-3"], "decay_epochs": [[1], [1, 2]]},
    "fixed": {"widening": 2, "depth": 2, "schedule": "step", "batch_size": 2},
    "stop": {"training_loss": 0.1, "max_epochs": 2},
    "seed": 0,
}
TAGS = "binary set omap pairs timestamp int float bool null str seq map merge python/name:os.nice"
YAML = [f"!!{tag} {value}" for tag in TAGS.split() for value in ('""', "x", "[1]", "{a: 1}")]
YAML += ["&a [*a]", "&a {<<: *a}", "*a", "{[1]: 2}", "{<<: 1}", "=", "2027-13-45", "2027-01-01"]
YAML += ["0x_", "0x" + "f" * 5000, "1:30", ".nan", '"\\U99999999"', "[" * 600 + "]" * 600]
YAML += ["[&a0 [0], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(40)) + "]"]
PIXELS = np.random.default_rng(0).integers(256, size=(12, 4, 4), dtype=np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 2
CELLS = [name.encode(errors="replace") for name in [*NAMES, ",", ";", "%", "1e999999999", "sNaN"]]


def a_recipe(rng, folder):
    """JSON is YAML too."""
    np.savez(folder.parent / "x.npz", x=PIXELS, y=LABELS)
    (folder / "recipe.yaml").write_bytes(mutated_json(RECIPE, rng, YAML))
    task_build = TaskBuild(read_recipe(folder / "recipe.yaml"), folder)
    require_effective(task_build.recipe, task_build.split)
    task_build.open()
    reference_text(task_build.recipe.grid_axes(), [{}] * len(task_build.numbers))


def require_split(rng, dataset, path):
    size = None if dataset == "texts" else rng.choice([None, 2])
    split = load_split(Data(dataset=dataset, path=path, image_size=size))
    for inputs, labels in (split.train, split.test):
        assert inputs.dtype in (np.float32, np.int32) and inputs.size and np.isfinite(inputs).all()
        assert len(inputs) == len(labels) and 0 <= labels.min() <= labels.max() < split.classes


def an_npz(rng, folder):
    arrays = {"x_train": PIXELS, "y_train": LABELS, "x_test": PIXELS, "y_test": LABELS}
    files, kind = {}, rng.choice(["array", "array", "header", "zip"])
    for name in rng.sample(list(arrays), rng.randint(1, 4)) if kind == "array" else ():
        array = arrays[name].astype(rng.choice([*"?bBiQefdDSU", "M8[s]", "V1", "f4,f4"]))
        array = array * 1e300 if array.dtype == float and rng.random() < 0.5 else array
        shapes = [array] * 4 + [array[:0], array[0], array[..., None], array.reshape(12, -1)]
        arrays[name] = rng.choice(shapes)
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array)
        files[f"{name}.npy"] = buffer.getvalue()
    if kind == "header":
        huge = files["x_train.npy"].replace(b"(12, ", b"(12" + b"0" * rng.randrange(30) + b", ")
        files["x_train.npy"] = rng.choice([huge, damaged(files["x_train.npy"], rng)])
    (folder / "x.npz").write_bytes(mutated_zip(files, rng) if kind == "zip" else zipped(files))
    require_split(rng, "npz", folder / "x.npz")


def image_folders(rng, folder):
    for number in range(4):
        (folder / str(number % 2)).mkdir(exist_ok=True)
        Image.fromarray(PIXELS[number]).save(folder / str(number % 2) / f"{number}.png")
    path = folder / "0" / f"odd.{rng.choice(['png', 'jpg', 'gif', 'bmp', 'tiff', 'webp'])}"
    (exif := Image.Exif())[274] = 6
    Image.fromarray(PIXELS[5]).convert(rng.choice(["L", "RGB"])).save(path, exif=exif)
    path.write_bytes(damaged(path.read_bytes(), rng))
    require_split(rng, "images", folder)


def idx_files(rng, folder):
    for part in ("train", "t10k"):
        rows, side = rng.choice([12] * 8 + [0, 1]), rng.choice([4] * 8 + [0, 3])
        arrays = {"images-idx3": PIXELS[:rows, :side], "labels-idx1": LABELS[:rows]}
        for name, array in arrays.items():
            data = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            data = gzip.compress(sometimes_damaged(data + array.tobytes(), rng), mtime=0)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(sometimes_damaged(data, rng))
    require_split(rng, "fashion_mnist", folder)


def cifar_batches(rng, folder):
    batch = {b"data": np.zeros((2, 3072), np.uint8), b"labels": [0, 1]}
    for name in ("test_batch", *(f"data_batch_{n}" for n in range(1, 6))):
        (folder / name).write_bytes(pickle.dumps(batch))
    odd = rng.choice([None, "ab", [], [[0], [1, 1]], [None, 1], [0.5, 1], np.zeros((2, 3072))])
    head, pixels, tail = pickle.dumps(batch).partition(bytes(6144))
    choices = [damaged(head, rng) + pixels + tail, head + pixels + damaged(tail, rng)]
    choices += [pickle.dumps(batch | {rng.choice(list(batch)): odd})]
    (folder / rng.choice(["test_batch", "data_batch_1"])).write_bytes(rng.choice(choices))
    require_split(rng, "cifar10", folder)


def a_table_of_texts(rng, folder):
    (folder / "t.csv").write_bytes(damaged(b"text,label\n" + b'"a, b",x\nc d,y\n' * 4, rng, CELLS))
    require_split(rng, "texts", folder / "t.csv")


def a_table_of_runs(rng, folder):
    cells = [b"a.h5", b"8", b"1", b"0.9", b"b.h5", b"16", b"99%", b"0.8"]
    cells[rng.randrange(8)] = rng.choice(CELLS)
    table = b"model,width,train_acc,test_acc\n%s,%s,%s,%s\n%s,%s,%s,%s\n" % tuple(cells)
    (folder / "t.csv").write_bytes(damaged(table, rng, CELLS) if rng.random() < 0.5 else table)
    for cell in (cells[0], cells[4]):
        with suppress(OSError, ValueError):
            if (name := cell.decode()).isalnum():
                (folder / name).touch()
    if runs := read_runs(folder / "t.csv").finished:
        design = read_design([run.row for run in runs], default_axes(runs))
        json.dumps([asdict(design), [run.metrics for run in runs]], allow_nan=False)


def sometimes_damaged(data, rng):
    return damaged(data, rng) if rng.random() < 0.1 else data


@pytest.mark.parametrize(
    ("attempt", "times"),
    [
        (a_recipe, 300),
        (an_npz, 300),
        (image_folders, 150),
        (idx_files, 150),
        (cifar_batches, 150),
        (a_table_of_texts, 300),
        (a_table_of_runs, 300),
    ],
)
def test_only_our_errors_come_out(attempt, times, tmp_path):
    fuzz(attempt, times, tmp_path)
