"""Finds tasks in both 2020 layouts, in a folder or a zip.

split:  input_data/TASK/{dataset_1,model_N}   reference_data/TASK/model_configs.json
flat:   TASK/{dataset_1,model_N,model_configs.json}
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tasks_data.base.errors import TaskError, listing
from tasks_data.readers.archives import is_clutter, open_folder
from tasks_data.storage.code import read_code, write_code
from tasks_data.storage.input_kind import DATASET_FILE, InputKind, read_input_kind

REFERENCE_FILE = "model_configs.json"
DATASET_FOLDER = "dataset_1"
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "weights.hdf5"
INITIAL_WEIGHTS_FILE = "weights_init.hdf5"
TENSORS_FILE = "weights.safetensors"
INITIAL_TENSORS_FILE = "weights_init.safetensors"
CODE_FOLDER = "code"
_MAX_DEPTH = 4


@dataclass(frozen=True)
class ModelFiles:
    """The paths of one model's files. `code` is a folder, which only a PyTorch model may have."""

    config: Path
    weights: Path
    initial_weights: Path | None
    code: Path | None = None

    @classmethod
    def in_folder(cls, folder: Path) -> "ModelFiles":
        config = folder / CONFIG_FILE
        has_torch_files = (folder / TENSORS_FILE).exists() or (folder / CODE_FOLDER).exists()
        if has_torch_files and not (folder / WEIGHTS_FILE).exists():
            initial, code = folder / INITIAL_TENSORS_FILE, folder / CODE_FOLDER
            return cls(config, folder / TENSORS_FILE, _if_exists(initial), _if_exists(code))
        return cls(config, folder / WEIGHTS_FILE, _if_exists(folder / INITIAL_WEIGHTS_FILE))

    @property
    def is_torch(self) -> bool:
        """Whether the weights are safetensors, as those of a model with a factory are."""
        return self.weights.name == TENSORS_FILE

    def copy_to(self, folder: Path) -> None:
        weights, initial_weights = weights_names(self.is_torch)
        shutil.copyfile(self.config, folder / CONFIG_FILE)
        _copy_large(self.weights, folder / weights)
        if self.initial_weights:
            _copy_large(self.initial_weights, folder / initial_weights)
        if self.code:
            write_code(folder / CODE_FOLDER, read_code(self.code))


@dataclass(frozen=True)
class Task:
    """The paths of one task's files. `reference` is None if it has no reference data.

    `folder` holds its models and its dataset.
    """

    name: str
    folder: Path
    models: dict[str, ModelFiles]
    train_shards: tuple[Path, ...]
    test_shards: tuple[Path, ...]
    reference: Path | None
    dataset_config: Path | None = None

    @property
    def is_torch(self) -> bool:
        """Whether factories build its models, so that only PyTorch entries can run on it."""
        return any(files.is_torch for files in self.models.values())

    @property
    def has_code(self) -> bool:
        return any(files.code for files in self.models.values())

    def input_kind(self) -> InputKind:
        return read_input_kind(self.dataset_config)


def weights_names(is_torch: bool) -> tuple[str, str]:
    """The file names of a model's trained and initial weights."""
    if is_torch:
        return TENSORS_FILE, INITIAL_TENSORS_FILE
    return WEIGHTS_FILE, INITIAL_WEIGHTS_FILE


@contextmanager
def open_tasks(path: Path) -> Iterator[list[Task]]:
    """The tasks in a folder or zip, by name. A zip's files last until the block ends."""
    with open_folder(path) as root:
        folders = _find(root, lambda folder: bool(_model_folders(folder)))
        if not folders:
            raise TaskError(
                f"{path} holds no task (a folder with {DATASET_FOLDER} and model_N folders). "
                f"It holds {listing(child.name for child in _children(root))}."
            )
        yield [_read_task(folder) for folder in folders.values()]


def find_references(root: Path) -> dict[str, Path]:
    """Each task's reference file under a folder, whether or not its models are there."""
    folders = _find(root, lambda folder: (folder / REFERENCE_FILE).is_file())
    return {name: folder / REFERENCE_FILE for name, folder in folders.items()}


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts model_9 before model_10."""
    parts = re.split("([0-9]{1,100})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _copy_large(source: Path, target: Path) -> None:
    """Reserves the blocks first, which on ext4 halves the CPU that `shutil.copyfile` takes."""
    with source.open("rb") as reader, target.open("wb") as writer:
        if hasattr(os, "posix_fallocate"):
            with suppress(OSError):  # Not every file system can. A full disk shows below.
                os.posix_fallocate(writer.fileno(), 0, source.stat().st_size)
        shutil.copyfileobj(reader, writer, 2**20)


def _find(root: Path, is_task: Callable[[Path], bool]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    level = [root]
    for _ in range(_MAX_DEPTH + 1):
        parents, level = level, []
        for folder in parents:
            if not is_task(folder):
                level += filter(Path.is_dir, _children(folder))
            elif found.setdefault(folder.name, folder) != folder:
                both = (path.relative_to(root) for path in (found[folder.name], folder))
                raise TaskError(f"Two tasks are named {folder.name}: {listing(both)}.")
    return {name: found[name] for name in sorted(found, key=natural_order)}


def _children(folder: Path) -> list[Path]:
    try:
        children = [child for child in folder.iterdir() if not is_clutter(child.name)]
    except OSError as error:
        raise TaskError(f"{folder}: {error.strerror}.") from error
    return sorted(children, key=lambda child: natural_order(child.name))


def _model_folders(folder: Path) -> list[Path]:
    models = [c for c in _children(folder) if c.name.startswith("model_") and c.is_dir()]
    # A wrapping folder may itself be called model_something.
    is_task = (folder / DATASET_FOLDER).is_dir() or any(
        (model / CONFIG_FILE).exists() for model in models
    )
    return models if is_task else []


def _read_task(folder: Path) -> Task:
    references = (
        folder / REFERENCE_FILE,
        folder.parent.parent / "reference_data" / folder.name / REFERENCE_FILE,
    )
    return Task(
        name=folder.name,
        folder=folder,
        models={model.name: ModelFiles.in_folder(model) for model in _model_folders(folder)},
        train_shards=_shards(folder / DATASET_FOLDER / "train"),
        test_shards=_shards(folder / DATASET_FOLDER / "test"),
        reference=next(filter(Path.is_file, references), None),
        dataset_config=_if_exists(folder / DATASET_FOLDER / DATASET_FILE),
    )


def _if_exists(path: Path) -> Path | None:
    return path if path.exists() else None


def _shards(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(folder.glob("shard_*.tfrecord"), key=lambda p: natural_order(p.name)))
