"""Has pip resolve and download wheels for a sandbox, through the user's own pip configuration."""

import os
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.libraries import canonical_name
from ingestion_program.contract.requirements import REQUIREMENTS_FILE, Requirements, applies
from ingestion_program.contract.standard_environment import UNKNOWN_VERSION
from pgdl.bundling.wheels import Wheel, platform_tags
from tasks_data.base.errors import listing
from tasks_data.base.temporary import temporary_folder
from tasks_data.runtime.frameworks import Framework

_MAX_ERROR_CHARACTERS = 2000


class Downloader:
    """Gets the wheels of listed packages. Relative paths in `requirements` begin at `folder`."""

    def __init__(self, requirements: Requirements, environment: Environment, folder: Path) -> None:
        self._requirements, self._environment, self._folder = requirements, environment, folder
        # A framework is never downloaded, also where the sandbox has only the other one.
        frameworks = dict.fromkeys(map(str, Framework), UNKNOWN_VERSION)
        self._present = frameworks | environment.libraries

    def alone(self, name: str) -> Wheel:
        [wheel] = self._download(self._listed([name]), "--no-deps").values()
        return wheel

    def with_dependencies(self, names: Collection[str]) -> list[Wheel]:
        """These packages, and all that they need and the sandbox lacks."""
        wanted = self._listed(names)
        requested = list(wanted)
        # pip evaluates markers for this machine, so it may leave out what the sandbox needs.
        while True:
            wheels = self._download(requested)
            needed = self._needed(wanted, wheels)
            absent = [
                each
                for each in needed
                if each not in requested
                and not (
                    (wheel := wheels.get(canonical_name(each.name)))
                    and each.specifier.contains(wheel.version, prereleases=True)
                )
            ]
            if not absent:
                return [wheels[name] for name in sorted({canonical_name(r.name) for r in needed})]
            requested += absent

    def _listed(self, names: Iterable[str]) -> list[Requirement]:
        listed = [each for name in names for each in self._requirements.listed[name]]
        for each in listed:
            if each.url and not each.url.partition("#")[0].endswith(".whl"):
                raise SubmissionError(
                    f"{REQUIREMENTS_FILE} takes {each.name} from source code, and only wheels are "
                    f"bundled. List it as {each.name}==VERSION, or build one with pip wheel and "
                    "list that file."
                )
        return listed

    def _needed(self, wanted: list[Requirement], wheels: Mapping[str, Wheel]) -> list[Requirement]:
        """The requirements that follow from `wanted` in the sandbox, and that it does not meet."""
        needed = list(wanted)
        for requirement in needed:
            name = canonical_name(requirement.name)
            if name in list(Framework):
                raise SubmissionError(
                    f"The listed packages need {Framework(name).label}, and the submission runs on "
                    f'{self._environment.framework.label}. Add FRAMEWORK = "{name}" to '
                    "complexity.py, if it is written for that."
                )
            for each in wheels[name].requires if name in wheels else ():
                extras = ("", *requirement.extras)
                if canonical_name(each.name) not in self._environment.libraries and any(
                    applies(each, self._environment, extra) for extra in extras
                ):
                    unconditional = Requirement(str(each))
                    unconditional.marker = None
                    needed += [] if unconditional in needed else [unconditional]
        return needed

    def _download(self, requested: list[Requirement], *options: str) -> dict[str, Wheel]:
        if not find_spec("pip"):
            raise SubmissionError(f"Bundling needs pip. Run: {sys.executable} -m ensurepip")
        with temporary_folder() as scratch:
            lines = [*self._source_options(), *map(self._line, requested)]
            for file, content in (("wanted", lines), ("pins", self._constraints(scratch))):
                (scratch / f"{file}.txt").write_text("\n".join(content), "utf-8-sig")
            command = [
                *(sys.executable, "-P", "-m", "pip", "download", "--no-input", *options),
                *("--disable-pip-version-check", "--progress-bar=off", "--only-binary=:all:"),
                *("--implementation=cp", f"--python-version={self._environment.python}"),
                *(f"--platform={tag}" for tag in platform_tags(self._environment)),
                f"--requirement={scratch / 'wanted.txt'}",
                f"--constraint={scratch / 'pins.txt'}",
                f"--dest={scratch / 'wheels'}",
            ]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                raise SubmissionError(self._describe_failure(requested, done))
            wheels = map(Wheel.read, (scratch / "wheels").glob("*.whl"))
            return {wheel.name: wheel for wheel in wheels if wheel.name not in self._present}

    def _constraints(self, scratch: Path) -> list[str]:
        """The listed versions, and for each of the sandbox's libraries an empty wheel in its place.

        pip then chooses versions that fit those libraries, and does not download them.
        """
        pins = [
            f"{name}{each.specifier}"
            for name, listed in self._requirements.listed.items()
            for each in listed
            if name not in self._present and each.specifier
        ]
        return pins + [
            f"{name} @ {path.as_uri()}"
            for name, version in self._present.items()
            if (path := _write_empty_wheel(scratch, name, version))
        ]

    def _source_options(self) -> Iterable[str]:
        for option in self._requirements.options:
            key, _, value = option.partition(" ")
            yield f"{key} {self._url(value)}" if value else key

    def _line(self, requirement: Requirement) -> str:
        if not requirement.url:
            return str(requirement)
        return f"{requirement.name}[{','.join(requirement.extras)}] @ {self._url(requirement.url)}"

    def _url(self, location: str) -> str:
        if "://" in location or location.startswith(("file:", "${")):
            return location
        return (self._folder / os.path.expanduser(location)).resolve().as_uri()  # noqa: PTH111

    def _describe_failure(
        self, requested: list[Requirement], done: subprocess.CompletedProcess[str]
    ) -> str:
        conflict = done.stdout.partition("The conflict is caused by:")[2].partition("To fix")[0]
        output = (done.stderr.strip() + conflict.rstrip())[-_MAX_ERROR_CHARACTERS:]
        names = dict.fromkeys(each.name for each in requested)
        return (
            f"pip found no wheels of {listing(names)} and its dependencies that fit the site: "
            f"Python {self._environment.python} on {self._environment.platform}, with its own "
            f"libraries' versions.\n{output}\n"
            "Choose another version, or copy a pure-Python package's folder beside complexity.py."
        )


def _write_empty_wheel(folder: Path, name: str, version: str) -> Path | None:
    """None for a name or a version that pip would refuse."""
    try:
        stem = f"{canonicalize_name(name, validate=True).replace('-', '_')}-{Version(version)}"
    except ValueError:
        return None
    with ZipFile(path := folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", fields)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return path
