"""The one folder of ours that a sandbox sees. No name in it tells the task or the model."""

import os
import shutil
import stat
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from ingestion_program.contract.local_call import LocalRequest
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.storage.input_kind import DATASET_FILE
from tasks_data.storage.layout import ModelFiles

PACKAGES = ("ingestion_program", "starting_kit", "tasks_data")
"""Those of ours that a sandbox gets."""
_LOCAL_REQUEST_FILE = "local_request.json"


@dataclass(frozen=True)
class SlotFolder:
    """The layout of that folder: our code, the submission, the training set and one model."""

    root: Path

    @property
    def code(self) -> Path:
        return self.root / "code"

    @property
    def submission(self) -> Path:
        return self.root / "submission"

    @property
    def dataset(self) -> Path:
        return self.root / "dataset"

    @property
    def model(self) -> Path:
        return self.root / "model"

    def copy_code(self) -> None:
        """Puts in our code, which is all that a sandbox needs to start."""
        for package in PACKAGES:
            _copy_modules(Path(str(resources.files(package))), self.code / package)
        _make_world_readable(self.root)

    def fill(self, submission: SubmissionFiles, dataset: Path) -> None:
        """Puts in the submission, and the training set from a folder that `decode` wrote."""
        folders = (self.submission, self.model, self.dataset)
        for folder in folders:
            folder.mkdir(parents=True)
        submission.write_to(self.submission)
        for path in dataset.iterdir():
            if path.suffix == ".npy" or path.name == DATASET_FILE:
                _link_or_copy(path, self.dataset / path.name)
        for folder in folders:
            _make_world_readable(folder)

    def set_model(self, model: ModelFiles) -> None:
        """Replaces the model. These are copies, so that no inode or date identifies them."""
        for path in self.model.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        model.copy_to(self.model)
        _make_world_readable(self.model)

    def set_local_request(self, request: LocalRequest | None) -> None:
        path = self.root / _LOCAL_REQUEST_FILE
        path.unlink(missing_ok=True)
        if request:
            path.write_text(request.model_dump_json(), "utf-8")
            path.chmod(0o644)

    def local_request(self) -> LocalRequest | None:
        """What a local command has asked for. On a site it is always None."""
        path = self.root / _LOCAL_REQUEST_FILE
        return LocalRequest.model_validate_json(path.read_bytes()) if path.exists() else None


def _copy_modules(package: Path, target: Path) -> None:
    """Only .py files, which leaves out the recipes."""
    for module in package.rglob("*.py"):
        copy = target / module.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(module, copy)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system, or one without links
        shutil.copyfile(source, target)


def _make_world_readable(root: Path) -> None:
    """The sandbox is another user, whatever our umask. The folder above `root` keeps others out."""
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
