"""A task's content, as the hashes of its files in the store."""

from pydantic import BaseModel, ConfigDict

from competition.errors import Refusal
from competition.store import FileStore
from scoring_program.metric import ScoringError, require_defined
from tasks_data import layout
from tasks_data.check import check_task
from tasks_data.reference import read_reference


class ModelDigests(BaseModel):
    model_config = ConfigDict(frozen=True)

    config: str
    weights: str
    initial_weights: str | None


class Manifest(BaseModel):
    """Shards are in the order in which they are read."""

    model_config = ConfigDict(frozen=True)

    train_shards: tuple[str, ...]
    test_shards: tuple[str, ...]
    models: dict[str, ModelDigests]
    reference: str


def store_task(store: FileStore, task: layout.Task, *, scored: bool) -> Manifest:
    """Check a task and copy its files in. The metric must be defined on one that is scored."""
    if problems := check_task(task):
        raise Refusal("\n".join(f"{task.name}: {problem}" for problem in problems))
    assert task.reference, "check_task reports a missing reference"
    if scored:
        try:
            require_defined(read_reference(task.reference))
        except ScoringError as error:
            raise Refusal(f"{task.name}: {error}") from error
    return Manifest(
        train_shards=tuple(map(store.add_file, task.train_shards)),
        test_shards=tuple(map(store.add_file, task.test_shards)),
        models={name: _store_model(store, files) for name, files in task.models.items()},
        reference=store.add_file(task.reference),
    )


def _store_model(store: FileStore, files: layout.ModelFiles) -> ModelDigests:
    return ModelDigests(
        config=store.add_file(files.config),
        weights=store.add_file(files.weights),
        initial_weights=store.add_file(files.initial_weights) if files.initial_weights else None,
    )
