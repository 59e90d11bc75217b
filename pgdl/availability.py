"""Says in one line why a command cannot run in this installation, or on this system."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tasks_data.base.distribution import (
    KIT,
    PLATFORM,
    extra_command,
    installed_versions,
    is_kit_only,
)
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework

_HOSTING = ("admin", "demo", "doctor", "serve", "worker")
_LOCAL_LOOP = ("check", "compare", "run", "study", "task")


def require_available(command: str) -> None:
    versions = installed_versions()
    if len(set(versions.values())) > 1:
        raise InputError(
            f"{PLATFORM} {versions[PLATFORM]} and {KIT} {versions[KIT]} have overwritten each "
            f"other's files. Run pip uninstall {PLATFORM} {KIT}, and install one of them."
        )
    if command in (*_HOSTING, *_LOCAL_LOOP) and (
        sys.platform == "win32" or not hasattr(os, "fork")
    ):
        raise InputError(f"pgdl {command} does not run on Windows itself. Use it under WSL2.")
    if command in _HOSTING and versions.keys() == {KIT}:
        raise InputError(
            f"pgdl {command} is no part of {KIT}. Install {PLATFORM} in its place: pip uninstall "
            f"{KIT}, then pip install . in a checkout."
        )


@contextmanager
def naming_missing_extra(context: click.Context) -> Iterator[None]:
    """Explains a failed import of the local loop in the kit. `context` is that of `pgdl` itself."""
    try:
        yield
    except ModuleNotFoundError as error:
        if context.invoked_subcommand not in _LOCAL_LOOP or not is_kit_only():
            raise
        raise InputError(
            f"pgdl {context.invoked_subcommand} needs {error.name}, which an extra adds. Run: "
            f"{extra_command(Framework.TORCH)} or {extra_command(Framework.TENSORFLOW)}"
        ) from error
