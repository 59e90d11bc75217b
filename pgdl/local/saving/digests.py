"""The SHA-256 hashes that say which code and which models gave a value."""

import hashlib
import json
from importlib import resources
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from ingestion_program.contract.slot_folder import PACKAGES
from ingestion_program.contract.submission import SubmissionFiles
from scoring_program.paper.record import file_digest
from tasks_data.base.errors import require_file
from tasks_data.models.code_import import code_digest
from tasks_data.storage.code import read_code
from tasks_data.storage.layout import ModelFiles, Task


class TaskDigests(BaseModel):
    """All that a submission is given: the training set, and each model."""

    dataset: str
    models: dict[str, str]

    @classmethod
    def of(cls, task: Task) -> Self:
        dataset = digest_of([task.input_kind(), *map(_file, task.train_shards)])
        return cls(dataset=dataset, models={n: _model(files) for n, files in task.models.items()})

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump())


def digest_of(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def submission_digests(submission: SubmissionFiles) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in submission.files.items()}


def platform_digest() -> str:
    """Of our own code that runs with a submission, such as the kit's blocks."""
    roots = [Path(str(resources.files(package))) for package in PACKAGES]
    return digest_of(
        {str(p.relative_to(root.parent)): _file(p) for root in roots for p in root.rglob("*.py")}
    )


def _model(files: ModelFiles) -> str:
    paths = (files.config, files.weights, files.initial_weights)
    code = files.code and code_digest(read_code(files.code))
    return digest_of([*(path and _file(path) for path in paths), code])


def _file(path: Path) -> str:
    require_file(path)
    return file_digest(path)
