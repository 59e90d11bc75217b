"""A researcher's own function or class that builds the models, and its arguments from a row."""

import ast
import inspect
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.importing.torch.code_files import collect_code
from tasks_data.models.code_import import import_factory
from tasks_data.torch.graph_arguments import accept_graph_batches

# Entries can read the arguments, so these columns never become one.
_PRIVATE_COLUMNS = (
    *("model", "initial_model", "train_acc", "test_acc"),
    *("train_loss", "test_loss", "val_loss", "val_acc"),
)
_UNSUPPORTED_MODELS = (
    torch.jit.ScriptModule,
    nn.DataParallel,
    nn.parallel.DistributedDataParallel,
)


class UserFactory:
    """`factory` is "FILE:FUNCTION" or the function. Only the copy of its code in `code` is run."""

    def __init__(self, factory: Any) -> None:
        file, function = _locate(factory)
        stored, self.code = collect_code(file)
        self.name = f"{stored}:{function}"
        with as_input_error(f"{file.name} fails when it is imported"):
            try:
                self._function = import_factory(self.code, self.name, Path("code"))
            except SystemExit as error:
                raise InputError(
                    f"{file.name} exits when it is imported. "
                    'Put its script under `if __name__ == "__main__":`.'
                ) from error
            self._parameters = [
                parameter
                for parameter in inspect.signature(self._function).parameters.values()
                if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            ]

    def arguments(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The row's value for each parameter that has a column. An empty cell gives None."""
        cells = {_key(c): cell for c, cell in row.items() if _key(c) not in _PRIVATE_COLUMNS}
        arguments = {}
        for parameter in self._parameters:
            name = parameter.name
            if _key(name) in cells:
                arguments[name] = _argument(row.get(name, cells[_key(name)]), parameter)
            elif parameter.default is parameter.empty:
                raise InputError(
                    f"{self.name} needs the argument {name}, and the columns that it may take are "
                    f"{listing(cells, 20)}. Add a column, or give the parameter a default"
                )
        return arguments

    def build(self, arguments: Mapping[str, Any]) -> nn.Module:
        """An untrained model, from another seed than a task's loader uses."""
        call = f"{self.name}({', '.join(f'{k}={value!r}' for k, value in arguments.items())})"
        with as_input_error(f"{call} fails"), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(1)
            model = self._function(**json.loads(json.dumps(arguments)))
        if not isinstance(model, nn.Module):
            raise InputError(f"{call} returns a {type(model).__name__}, not a torch.nn.Module")
        if any(isinstance(m, _UNSUPPORTED_MODELS) or _is_compiled(m) for m in model.modules()):
            raise InputError(
                f"{call} returns a model that is compiled, scripted or parallel, on which hooks "
                "and second derivatives fail. Return the plain module; the checkpoints still fit"
            )
        if odd := {p.dtype for p in model.parameters() if p.is_floating_point()} - {torch.float32}:
            raise InputError(
                f"{call} returns a model in {listing(odd)}, and a task's inputs are float32. "
                "Return it in float32; the checkpoints are converted"
            )
        accept_graph_batches(model)
        return model


def _is_compiled(module: nn.Module) -> bool:
    return "_orig_mod" in module._modules or module._compiled_call_impl is not None


def _locate(factory: Any) -> tuple[Path, str]:
    if isinstance(factory, str | os.PathLike):
        file, _, function = str(factory).rpartition(":")
        if not file.endswith(".py") or not function.isidentifier():
            raise InputError(f"A factory is FILE:FUNCTION, such as models.py:build, not {factory}.")
    else:
        file, function = "", getattr(factory, "__qualname__", "")
        with suppress(TypeError, OSError):
            file = inspect.getsourcefile(inspect.unwrap(factory)) or ""
        if not function.isidentifier() or not Path(file).is_file() or "ipykernel_" in file:
            raise InputError(
                "A task carries its factory's file, so the factory must be a function or class at "
                "the top level of a .py file: not a lambda, a partial or one from a notebook."
            )
        if "site-packages" in Path(file).parts:
            raise InputError(f"{function} is a library's. Call it in a function in your own file.")
    path = Path(os.path.abspath(os.path.expanduser(file)))  # noqa: PTH100, PTH111
    if not re.fullmatch(r"[\w-]+", path.stem):
        raise InputError(f"Rename {path.name} to have only letters, digits, _ and - before .py.")
    return path, function


def _key(title: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(title).strip().lower())


def _argument(cell: Any, parameter: inspect.Parameter) -> Any:
    """A cell as JSON stores it. A text in brackets is a list, and `float` or `str` is obeyed."""
    wanted = getattr(parameter.annotation, "__name__", parameter.annotation)
    if wanted == "str" and isinstance(cell, str | int | float):
        return str(cell)
    if isinstance(cell, str) and cell.startswith(("[", "(", "{")):
        with suppress(ValueError, SyntaxError):
            cell = ast.literal_eval(cell)
    if type(cell) is int and (wanted == "float" or isinstance(parameter.default, float)):
        return float(cell)
    with as_input_error(f"its {parameter.name} cannot be stored in a config.json"):
        return json.loads(json.dumps(cell, allow_nan=False, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{value!r} is no number, text or list. Give a name that the factory looks up")
