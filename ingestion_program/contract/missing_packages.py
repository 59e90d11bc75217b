"""Finds what a submission imports and a sandbox lacks, and which listed package would bring it."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment, modules_in
from ingestion_program.contract.imports import top_level
from ingestion_program.contract.libraries import canonical_name
from ingestion_program.contract.requirements import Requirements, read_requirements
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.base.errors import listing

_PLATFORM_MODULES = {"ingestion_program", "model_utils", "starting_kit", "tasks_data"}
_EXTENDS_PATH = (b"sys.path", b"from sys import", b"addsitedir")
_UNLIKE_THEIR_MODULE = {
    "beautifulsoup4": "bs4",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pywavelets": "pywt",
}


class MissingPackages:
    """Compares a submission with the environment in which it is to run."""

    def __init__(self, submission: SubmissionFiles, environment: Environment) -> None:
        self._submission, self._environment = submission, environment

    @cached_property
    def requirements(self) -> Requirements:
        return read_requirements(self._submission.own_files, self._environment)

    @cached_property
    def listed(self) -> list[str]:
        """The packages in requirements.txt that the environment lacks."""
        installed = self._environment.libraries
        return [name for name in self.requirements.listed if name not in installed]

    @property
    def imports(self) -> set[str]:
        """The imports that would fail, if a run reached them."""
        own = _own_modules(self._submission.own_files)
        known = {"", "__main__", *sys.stdlib_module_names, *_PLATFORM_MODULES, *own}
        others = {name for name in self._submission.imports.all if top_level(name) not in known}
        bundled = modules_in(self._submission.bundled_files)
        return others - provided({*self._environment.modules, *bundled}, others)

    @property
    def certain_imports(self) -> set[str]:
        """Those of them that every run reaches."""
        return self.imports & self._submission.imports.certain


def provided(modules: Collection[str], imports: Iterable[str]) -> set[str]:
    """The imports that load one of these modules, or a shared folder that holds one."""
    shared = {top_level(module) for module in modules}
    return {
        name
        for name in imports
        if name in shared or top_level(name) in modules or _first_two(name) in modules
    }


def named_like(package: str, imports: Iterable[str]) -> set[str]:
    """The imports that this package provides, to judge by its name alone."""
    names = _likely_modules(package)
    return {name for name in imports if names & _canonical_heads(name)}


def require_bundled(submission: SubmissionFiles, environment: Environment) -> None:
    """Raises if it is certain to import a package that it lists, and that is missing."""
    missing = MissingPackages(submission, environment)
    imports = missing.certain_imports if missing.listed else set()
    heads = {head for name in imports for head in _canonical_heads(name)}
    if packages := [name for name in missing.listed if _likely_modules(name) & heads]:
        raise SubmissionError(
            f"The submission imports {listing(packages)} from its requirements.txt, which the site "
            "does not have and does not install. To bundle what is missing, log in with pgdl login "
            "and run: pgdl pack FOLDER. Then upload the zip that it writes."
        )


def _own_modules(files: Mapping[str, bytes]) -> set[str]:
    """The names beside complexity.py, and if the code extends `sys.path`, those at any depth."""
    sources = (content for name, content in files.items() if name.endswith(".py"))
    extends_path = any(text in source for source in sources for text in _EXTENDS_PATH)
    kinds = (".py", ".pyc", ".so", *((".whl", ".zip", ".egg") if extends_path else ()))
    return {
        part.replace("-", ".").partition(".")[0] if part.endswith(kinds) else part
        for name in files
        if name.endswith(kinds)
        for part in name.split("/")[: None if extends_path else 1]
    }


def _likely_modules(package: str) -> set[str]:
    return {
        package,
        re.sub(r"^py(thon)?-?|-py(thon)?$", "", package),
        package.replace("scikit-", "sk"),
        _UNLIKE_THEIR_MODULE.get(package, package),
    }


def _canonical_heads(imported: str) -> set[str]:
    return {canonical_name(top_level(imported)), canonical_name(_first_two(imported))}


def _first_two(imported: str) -> str:
    return ".".join(imported.split(".")[:2])
