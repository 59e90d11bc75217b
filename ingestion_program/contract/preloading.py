"""Decides what the fork server imports, so that no child spends seconds on it."""

import re
from collections.abc import Iterable
from pathlib import Path

from ingestion_program.contract.libraries import libraries_of
from tasks_data.base.errors import InputError
from tasks_data.models.factory_config import BUILT_IN_FACTORIES, FactoryConfig, read_config
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.code import read_code
from tasks_data.storage.input_kind import DATASET_FILE, InputKind, read_input_kind
from tasks_data.storage.layout import ModelFiles

_IMPORT = re.compile(rb"\b(?:from|import)[ \t]+(\w+(?:[ \t]+as[ \t]+\w+)?(?:[ \t]*,[\w \t,]+)?)")


def modules_for_sources(sources: Iterable[bytes], framework: Framework) -> set[str]:
    """The slow modules of the libraries that these Python sources name in their imports."""
    lines = (line for source in sources for line in _IMPORT.findall(source))
    names = {name.decode() for line in lines for name in re.findall(rb"\w+", line)}
    return _modules_of(names, framework)


def modules_for_task(model: ModelFiles, dataset: Path) -> set[str]:
    """Those that loading a model and a decoded dataset needs. The model's code is only searched."""
    modules = set()
    if read_input_kind(dataset / DATASET_FILE) is InputKind.GRAPHS:
        modules.add("tasks_data.torch.graph_dataset")
    try:
        config = read_config(model.config) if model.is_torch else None
        code = read_code(model.code) if model.code else {}
    except InputError:  # The child reports it.
        return modules
    if isinstance(config, FactoryConfig) and config.code_file is None:
        modules.add(f"tasks_data.torch.factories.{config.factory}")
        modules |= _modules_of({BUILT_IN_FACTORIES[config.factory]}, Framework.TORCH)
    return modules | modules_for_sources(code.values(), Framework.TORCH)


def _modules_of(names: set[str], framework: Framework) -> set[str]:
    named = (library for library in libraries_of(framework) if library.module in names)
    return {module for library in named for module in library.preloaded}
