"""Says what keeps PyTorch from matching a model or a task exactly. Imports no framework."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from tasks_data.base.errors import InputError
from tasks_data.models.layer_specs.specs import UnsupportedArchitecture, layer_specs
from tasks_data.models.model_config import Architecture, read_architecture
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task


def torch_obstacles(architecture: Architecture) -> list[str]:
    """A sentence for each layer or argument that PyTorch cannot match. Empty if it can build."""
    try:
        layer_specs(architecture)
    except UnsupportedArchitecture as error:
        return error.obstacles
    return []


def task_obstacles(configs: Mapping[str, Path]) -> list[str]:
    """The obstacles of these configs, given by model name. Equal ones are reported once.

    A config with a factory has none. One that cannot be read is skipped, since `check_task`
    reports it.
    """
    models = defaultdict(list)
    for name, path in configs.items():
        try:
            architecture = read_architecture(path)
        except (InputError, OSError):
            continue
        for obstacle in torch_obstacles(architecture):
            models[obstacle].append(name)
    return [
        f"{first}{f' and {len(others)} more' if others else ''}: {obstacle}"
        for obstacle, (first, *others) in models.items()
    ]


def require_support(task: Task, framework: Framework) -> None:
    """Raises InputError if the framework cannot build the task's models."""
    if framework is Framework.TENSORFLOW:
        if task.is_torch:
            raise InputError(
                f"{task.name} is for PyTorch only, so TensorFlow code cannot run on its models."
            )
    elif found := task_obstacles({name: files.config for name, files in task.models.items()}):
        raise InputError("\n".join([f"{task.name} is for TensorFlow only:", *found]))
