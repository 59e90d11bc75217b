"""The built-in factories. Each module has `build(**arguments)`, which returns an `nn.Module`.

They run without trust, so no arguments may make one run other code, read a file or use a network.
"""

import importlib
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from tasks_data.base.errors import InputError
from tasks_data.models.factory_config import BUILT_IN_FACTORIES


def built_in_factory(name: str) -> Callable[..., Any]:
    library = BUILT_IN_FACTORIES[name]
    if not find_spec(library):
        package = library.replace("_", "-")
        raise InputError(f"This model needs {package}. Run: pip install {package}")
    build: Callable[..., Any] = importlib.import_module(f"{__name__}.{name}").build
    return build
