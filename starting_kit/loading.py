"""A task in a notebook: the models and the dataset that a submission would be given."""

import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tasks_data.base.errors import InputError, listing
from tasks_data.models.example_batch import with_example_batch
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework, default_framework, require_installed
from tasks_data.storage.layout import ModelFiles, Task, open_tasks
from tasks_data.tensorflow.cuda import load_cuda_libraries


class _Loaders(NamedTuple):
    model: Callable[[ModelFiles], Any]
    dataset: Callable[[Path], Any]


class Models(Mapping[str, Any]):
    """Models by name. Each look-up loads a fresh one, so they need not fit in memory."""

    def __init__(
        self, files: Mapping[str, ModelFiles], load: Callable[[ModelFiles], Any], cleanup: ExitStack
    ) -> None:
        self._files, self._load = files, load
        weakref.finalize(self, cleanup.close)

    def __getitem__(self, name: str) -> Any:
        return self._load(self._files[name])

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


class LoadedTask:
    """A task's models, training set and gaps, as `load_task` returns them.

    `reference` is None, and `gaps` is empty, where the task has no reference data.
    """

    def __init__(self, task: Task, framework: Framework, cleanup: ExitStack) -> None:
        from tasks_data.reference import read_reference
        from tasks_data.storage.decoded import decoded

        load = _torch_loaders() if framework is Framework.TORCH else _tensorflow_loaders()
        self.name, self.framework = task.name, framework
        self.reference = reference = read_reference(task.reference) if task.reference else None
        self.gaps = dict(zip(reference.models, reference.gaps, strict=True)) if reference else {}
        with decoded(task) as folder:  # Mapped files outlive their names.
            self.dataset = load.dataset(folder)
        dataset = self.dataset

        def load_model(files: ModelFiles) -> Any:
            model = load.model(files)
            return with_example_batch(model, dataset) if files.is_torch else model

        self.models = Models(task.models, load_model, cleanup.pop_all())


def load_task(
    path: str | Path | None = None,
    name: str | None = None,
    framework: str | None = None,
    *,
    trust_code: bool = False,
) -> LoadedTask:
    """The task in a folder or a zip, or the example one. `name` picks one of several.

    `framework` is "tensorflow" or "torch". The default is the first, unless only PyTorch is
    installed or the task is for PyTorch only.

    A PyTorch task's own code runs in this process, so it needs `trust_code` unless you imported it.
    """
    # Imported here, because sandboxes import this module and lack that one's libraries.
    from starting_kit.example_task import example_task
    from tasks_data.models.torch_support import require_support
    from tasks_data.models.trust import require_trusted

    installed = _installed_framework(framework)
    location = Path(path).expanduser() if path else example_task()
    with ExitStack() as cleanup:
        tasks = cleanup.enter_context(open_tasks(location))
        chosen = [task for task in tasks if name in (None, task.name)]
        if len(chosen) != 1:
            raise InputError(f"Pass name= one of: {listing(task.name for task in tasks)}.")
        if chosen[0].is_torch and framework is None:
            installed = _installed_framework(Framework.TORCH)
        require_support(chosen[0], installed)
        if not trust_code:
            require_trusted(chosen, "pass trust_code=True")
        return LoadedTask(chosen[0], installed, cleanup)


def _installed_framework(name: str | None) -> Framework:
    if name is not None and name not in list(Framework):
        raise InputError(f'Pass framework="tensorflow" or framework="torch", not {name!r}.')
    framework = default_framework() if name is None else Framework(name)
    require_installed(framework)
    return framework


def _tensorflow_loaders() -> _Loaders:
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    if "tensorflow" not in sys.modules:
        for variable in ("TF_USE_LEGACY_KERAS", "TF_ENABLE_ONEDNN_OPTS", "TF_CPP_MIN_LOG_LEVEL"):
            os.environ.setdefault(variable, Runtime().environment()[variable])
    if os.environ.get("TF_USE_LEGACY_KERAS", "0").lower() not in ("1", "true"):
        raise InputError(
            "This process uses Keras 3, whose classes match no layer of a task's models. "
            "Restart the kernel, and call load_task before you import tensorflow or keras."
        )
    load_cuda_libraries()
    from tasks_data.tensorflow.dataset import load_dataset
    from tasks_data.tensorflow.keras_paths import unify_keras_paths
    from tasks_data.tensorflow.model import load_model

    unify_keras_paths()
    return _Loaders(load_model, load_dataset)


def _torch_loaders() -> _Loaders:
    # POT would import TensorFlow, after which PyTorch's Triton aborts the process.
    os.environ.setdefault("POT_BACKEND_DISABLE_TENSORFLOW", "1")
    from tasks_data.torch.dataset import load_dataset
    from tasks_data.torch.device import default_device
    from tasks_data.torch.model import load_model

    device = default_device()
    return _Loaders(partial(load_model, device=device), partial(load_dataset, device=device))
