import shutil
from zipfile import ZipFile

import pytest

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.storage.layout import open_tasks
from tests.support.tasks import write_task, zip_folder


def summary(path):
    with open_tasks(path) as tasks:
        return [(t.name, len(t.models), len(t.test_shards), check_task(t)) for t in tasks]


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("wrapper", ["", "model_zoo/v2"])
@pytest.mark.parametrize("zipped", [True, False])
def test_every_layout_gives_the_same_tasks(tmp_path, flat, wrapper, zipped):
    root = tmp_path / "data"
    for name in ("task10", "task9"):
        write_task(root / wrapper, name, flat=flat)
    write_task(root / "__MACOSX", "task9", flat=flat)
    for folder in [path for path in root.rglob("*") if path.is_dir()]:
        (folder / ".DS_Store").touch()
        (folder / "._shard_0.tfrecord").touch()
    assert summary(zip_folder(root) if zipped else root) == [
        ("task9", 8, 1, []),
        ("task10", 8, 1, []),
    ]


@pytest.mark.parametrize(
    "part", ["input_data", "input_data/task_a", "input_data/task_a/model_0/.."]
)
def test_a_path_into_the_split_layout_still_finds_the_reference(tmp_path, part):
    assert summary(write_task(tmp_path) / part) == [("task_a", 8, 1, [])]


def test_a_task_zipped_from_inside_on_windows_is_named_after_the_zip(tmp_path):
    folder = write_task(tmp_path, flat=True) / "task_a"
    with ZipFile(tmp_path / "mine.zip", "w") as archive:
        for file in (path for path in folder.rglob("*") if path.is_file()):
            archive.writestr(str(file.relative_to(folder)).replace("/", "\\"), file.read_bytes())
    assert summary(tmp_path / "mine.zip") == [("mine", 8, 1, [])]


def test_a_zip_never_takes_reference_data_from_outside(tmp_path, monkeypatch):
    archive = zip_folder(write_task(tmp_path) / "input_data" / "task_a")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with open_tasks(archive) as (task,):
        assert task.reference is None


def test_what_is_not_a_task_is_refused_with_what_was_found(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for path, message in {
        tmp_path: "holds no task .* It holds notes.txt",
        tmp_path / "notes.txt": "begins 'hello', not a zip",
        tmp_path / "absent": "does not exist",
    }.items():
        with pytest.raises(InputError, match=message):
            summary(path)


def test_two_tasks_of_one_name_are_refused(tmp_path):
    shutil.copytree(write_task(tmp_path / "old"), tmp_path / "new")
    with pytest.raises(InputError, match=r"Two tasks are named task_a: new/.*, old/"):
        summary(tmp_path)


def test_the_sample_of_2020_is_sound(shared):
    assert summary(shared / "sample_2020") == [("toy_data", 18, 3, [])]
