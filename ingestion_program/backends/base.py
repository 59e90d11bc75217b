"""What a backend supplies."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import ModelFiles


class Cards(NamedTuple):
    """The compute capabilities for which a framework and its CUDA libraries have code."""

    lowest: tuple[int, int]
    highest: tuple[int, int]
    description: str


class Backend(Protocol):
    """The attributes and `environment` are used outside a sandbox, where its framework may be
    missing. So each other method imports what it needs.
    """

    distributions: tuple[str, ...]
    """The packages whose versions are recorded with each result."""

    cards: Cards

    self_test: Path
    """A submission that returns how far its results are from those in its expected.json."""

    forward_pass: Path
    """A submission that calls the model on zeros, and reads no data."""

    def environment(self, runtime: Runtime) -> dict[str, str]:
        """The variables with which the fork server starts."""

    def preload(self, submission: Path, runtime: Runtime) -> None:
        """Before the fork. It must run no operation, start no thread and open no GPU."""

    def repeatable_settings(self, runtime: Runtime) -> list[tuple[object, str, object]]:
        """What to set while a submission runs, each as an object, its attribute and the value."""

    def open_gpu(self) -> None:
        """In a child, before the clock starts. Computes on the GPU, or raises with the cause."""

    def seed(self, seed: int) -> None:
        """Seeds the framework's own generators."""

    def load_model(self, files: ModelFiles) -> Any: ...

    def load_dataset(self, folder: Path) -> Any:
        """From a folder that `decode` wrote."""

    def to_numpy(self, result: object) -> object:
        """One of the framework's tensors as an array. Anything else is returned as it is."""

    def is_out_of_memory(self, error: BaseException) -> bool:
        """Whether this is the framework's error for a refused allocation, on any device."""

    def advice(self, error: BaseException) -> str | None:
        """For a submission's error whose cause lies in what it was given."""
