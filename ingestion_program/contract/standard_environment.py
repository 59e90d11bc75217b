"""The environment that every site promises, for when no worker has described its own."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement

from ingestion_program.contract.environment import Environment, describe_environment
from ingestion_program.contract.libraries import canonical_name, libraries_of
from tasks_data.runtime.frameworks import Framework

UNKNOWN_VERSION = "9999"
"""For a library that is not installed here. It satisfies any lowest version that is asked for."""

_FRAMEWORK_MODULES = {
    Framework.TENSORFLOW: {"tensorflow": "tensorflow", "tf-keras": "tf_keras", "keras": "keras"},
    Framework.TORCH: {"torch": "torch"},
}


@cache
def standard_environment(framework: Framework) -> Environment:
    """The promised libraries and their dependencies, as this machine has them installed."""
    modules_by_name = {each.distribution: each.module for each in libraries_of(framework)}
    promised = _FRAMEWORK_MODULES[framework] | modules_by_name
    found = describe_environment(framework, with_dependencies(promised))
    libraries = dict.fromkeys(promised, UNKNOWN_VERSION) | found.libraries
    modules = sorted({*found.modules, *promised.values()})
    return found.model_copy(update={"libraries": libraries, "modules": modules})


def with_dependencies(packages: Iterable[str]) -> Iterator[metadata.Distribution]:
    """Those of the packages that are installed here, and all that they require."""
    names = list(packages)
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            yield (distribution := metadata.distribution(name))
            for line in distribution.requires or ():
                with suppress(InvalidRequirement):
                    required = Requirement(line)
                    applies = not required.marker or required.marker.evaluate({"extra": ""})
                    if applies and canonical_name(required.name) not in names:
                        names.append(canonical_name(required.name))
