"""Describes a sandbox's Python and its installed packages, so that others can be bundled for it."""

import platform
import sys
from collections.abc import Iterable
from importlib import metadata

from pydantic import BaseModel, ConfigDict

from ingestion_program.contract.libraries import canonical_name
from tasks_data.runtime.frameworks import Framework

ANY_PLATFORM = "any"


class Environment(BaseModel):
    """What a submission for one framework finds in its sandbox."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    framework: Framework
    """The framework of the submissions that run there."""
    python: str
    """Python's version, such as 3.11.9."""
    platform: str
    """The newest wheel tag that it can load, such as `manylinux_2_36_x86_64`. `any` means only pure
    Python."""
    libraries: dict[str, str]
    """Each installed package's version, by its name in lower case."""
    modules: list[str]
    """The modules that those packages provide."""


def describe_environment(
    framework: Framework, distributions: Iterable[metadata.Distribution] | None = None
) -> Environment:
    """This interpreter's environment: with all that it has installed, or with `distributions`."""
    libraries: dict[str, str] = {}
    modules: set[str] = set()
    for distribution in metadata.distributions() if distributions is None else distributions:
        fields = distribution.metadata
        if "Name" in fields and "Version" in fields:
            libraries.setdefault(canonical_name(fields["Name"]), fields["Version"])
            modules |= installed_modules(distribution)
    return Environment(
        framework=framework,
        python=platform.python_version(),
        platform=_platform_tag(),
        libraries=dict(sorted(libraries.items())),
        modules=sorted(modules),
    )


def installed_modules(distribution: metadata.Distribution) -> set[str]:
    # `Distribution.files` would take seconds for the frameworks.
    record = (distribution.read_text("RECORD") or "").splitlines()
    provided = modules_in(line.partition(",")[0] for line in record)
    return provided or set((distribution.read_text("top_level.txt") or "").split())


def modules_in(paths: Iterable[str]) -> set[str]:
    """The top-level modules that files with these paths provide.

    Several packages may share a folder that has no `__init__.py`. For it there are dotted names,
    such as `google.protobuf`.
    """
    modules = (path for path in paths if path.endswith((".py", ".so", ".pyd")))
    heads = {tuple(path.split("/", 2)[:2]) for path in modules}
    packages = {head[0] for head in heads if head[1:] == ("__init__.py",)}
    kept = (head[:1] if head[0] in packages else head for head in heads)
    names = ([*folders, last.partition(".")[0]] for *folders, last in kept)
    return {".".join(parts) for parts in names if all(map(str.isidentifier, parts))}


def _platform_tag() -> str:
    library, version = platform.libc_ver()
    if sys.platform != "linux" or library != "glibc":
        return ANY_PLATFORM
    return "_".join(["manylinux", *version.split(".")[:2], platform.machine()])
