"""A task's content, as the hashes of its files in the store."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from competition.base.errors import RequestError
from competition.infrastructure.store import FileStore
from scoring_program.task_problems import task_problems
from tasks_data.models.torch_support import task_obstacles
from tasks_data.reference import is_built_without_secret
from tasks_data.storage import layout
from tasks_data.storage.code import pack_code, read_code
from tasks_data.storage.input_kind import InputKind


class ModelDigests(BaseModel):
    """The digests of one model's files. `code` is that of all its code, from `pack_code`."""

    model_config = ConfigDict(frozen=True)

    config: str
    weights: str
    initial_weights: str | None
    is_torch: bool = False
    code: str | None = None


class Manifest(BaseModel):
    """The digests of a task's files. Shards are in the order in which they are read.

    `is_rebuildable` means that its reference data says `secret: false`. `torch_obstacles` is None
    until the configs are examined. It is derived from the files, so comparisons ignore it.
    """

    model_config = ConfigDict(frozen=True)

    train_shards: tuple[str, ...]
    test_shards: tuple[str, ...]
    models: dict[str, ModelDigests]
    reference: str
    is_rebuildable: bool = False
    torch_obstacles: list[str] | None = None
    input_kind: InputKind = InputKind.CHANNELS_LAST

    @property
    def is_torch(self) -> bool:
        """Whether factories build its models, so that it is for PyTorch only."""
        return any(files.is_torch for files in self.models.values())

    @property
    def has_code(self) -> bool:
        return any(files.code for files in self.models.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Manifest) and self.content() == other.content()

    def content(self) -> dict[str, Any]:
        """The fields that identify the task's content, as JSON values.

        Hashes of this are stored, so a task of Keras layers has none of a PyTorch task's keys.
        """
        left_out: dict[str, Any] = {"torch_obstacles": True}
        if not self.is_torch:
            left_out |= {"input_kind": True, "models": {"__all__": {"is_torch", "code"}}}
        return self.model_dump(mode="json", exclude=left_out)

    def unchanged_models(self, earlier: "Manifest") -> set[str]:
        """The models for which a submission is given exactly what it was given then."""
        if (self.train_shards, self.input_kind) != (earlier.train_shards, earlier.input_kind):
            return set()
        return {name for name, files in self.models.items() if earlier.models.get(name) == files}


def store_task(store: FileStore, task: layout.Task, *, scored: bool) -> Manifest:
    """Check a task and copy its files in."""
    if problems := task_problems(task, scored=scored):
        raise RequestError("\n".join(problem.text for problem in problems))
    return copy_task(store, task)


def copy_task(store: FileStore, task: layout.Task) -> Manifest:
    """Copy a task's files into the store. It must have passed `task_problems`."""
    assert task.reference, "a missing reference is a problem"
    return Manifest(
        train_shards=tuple(map(store.add_file, task.train_shards)),
        test_shards=tuple(map(store.add_file, task.test_shards)),
        models={name: _store_model(store, files) for name, files in task.models.items()},
        reference=store.add_file(task.reference),
        is_rebuildable=is_built_without_secret(task),
        torch_obstacles=task_obstacles({name: files.config for name, files in task.models.items()}),
        input_kind=task.input_kind(),
    )


def _store_model(store: FileStore, files: layout.ModelFiles) -> ModelDigests:
    return ModelDigests(
        config=store.add_file(files.config),
        weights=store.add_file(files.weights),
        initial_weights=store.add_file(files.initial_weights) if files.initial_weights else None,
        is_torch=files.is_torch,
        code=store.add_bytes(pack_code(read_code(files.code))) if files.code else None,
    )
