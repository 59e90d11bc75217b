"""The interface that each framework's backend implements."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import ModelFiles


class GpuSupport(NamedTuple):
    """The compute capabilities for which a framework and its CUDA libraries have code."""

    lowest: tuple[int, int]
    highest: tuple[int, int]
    description: str


class Backend(Protocol):
    """Everything that the fork server and its child do differently for each framework.

    The attributes and `environment` are also used outside a sandbox, where the framework may be
    missing. So each other method imports what it needs.
    """

    distributions: tuple[str, ...]
    """The packages whose versions are recorded with each result."""

    gpu_support: GpuSupport

    self_test: Path
    """A submission that returns how far its results are from those in its expected.json."""

    forward_pass: Path
    """A submission that calls the model on zeros, and reads no data."""

    def environment(self, runtime: Runtime) -> dict[str, str]:
        """The variables with which the fork server starts."""

    def import_framework(self) -> None:
        """Does the slow part of `preload`, which needs no submission."""

    def preload(self, submission: Path, runtime: Runtime) -> None:
        """Imports the framework in the fork server and sets it up, after the other libraries.

        It runs before the fork, so it must run no operation, start no thread and open no GPU.
        """

    def repeatable_settings(self, runtime: Runtime) -> list[tuple[object, str, object]]:
        """What to set while a submission runs, each as an object, its attribute and the value."""

    def open_gpu(self) -> None:
        """Starts the GPU in a child, before the clock starts.

        Raises `InputError` with the cause.
        """

    def loading(self) -> AbstractContextManager[None]:
        """A block in which a child seeds and loads more quickly. No submission runs in it."""

    def seed(self, seed: int) -> None:
        """Seeds the framework's own generators."""

    def load_model(self, files: ModelFiles) -> Any: ...

    def load_dataset(self, folder: Path) -> Any:
        """Loads the training set from a folder that `decode` wrote."""

    def to_numpy(self, result: object) -> object:
        """One of the framework's tensors as an array. Anything else is returned as it is."""

    def is_out_of_memory(self, error: BaseException) -> bool:
        """Whether this is the framework's error for a refused allocation, on any device."""

    def advice(self, error: BaseException) -> str | None:
        """A hint to add to a submission's exception, if it is a known misuse of the arguments."""
