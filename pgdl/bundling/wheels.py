"""Reads a wheel, and tells whether one can be loaded in an environment."""

from collections.abc import Iterable
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path, PurePosixPath
from typing import Self

from packaging import tags
from packaging.requirements import Requirement

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import ANY_PLATFORM, Environment, modules_in
from ingestion_program.contract.libraries import canonical_name
from ingestion_program.contract.limits import MB
from ingestion_program.contract.reading import MAX_EXPANDED_BYTES
from tasks_data.base.errors import as_input_error
from tasks_data.readers.archives import members, open_zip

_OLDEST_GLIBC_MINOR = 5
_LEGACY_TAGS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class Wheel:
    """A package's files, by the paths from which they are imported."""

    name: str
    version: str
    requires: list[Requirement]
    files: dict[str, bytes]
    executables: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as stream, open_zip(stream, path.name) as archive:
            listed = {
                name: member
                for stored, member in members(archive).items()
                if (name := _importable_name(stored))
            }
            if (size := sum(member.file_size for member in listed.values())) > MAX_EXPANDED_BYTES:
                raise SubmissionError(
                    f"{path.name} expands to {size / MB:,.0f} MB, and a whole submission to at "
                    f"most {MAX_EXPANDED_BYTES // MB} MB. Ask the organizers to install it."
                )
            files = {name: archive.read(member) for name, member in listed.items()}
        executables = frozenset(name for name in files if listed[name].external_attr >> 16 & 0o100)
        with as_input_error(f"{path.name} has invalid metadata"):
            [fields] = headers_of(files.items(), "METADATA")
            requires = list(map(Requirement, fields.get_all("Requires-Dist", ())))
            name = canonical_name(fields["Name"])
        return cls(name, fields["Version"], requires, files, executables)

    @property
    def modules(self) -> set[str]:
        return modules_in(self.files)


def headers_of(files: Iterable[tuple[str, bytes]], name: str) -> list[Message]:
    """The fields of each package's file of this name, such as METADATA or WHEEL."""
    return [
        BytesHeaderParser().parsebytes(content)
        for path, content in files
        if path.partition(".dist-info/")[2] == name and path.count("/") == 1
    ]


def platform_tags(environment: Environment) -> list[str]:
    """Every platform whose wheels it can load, the best first."""
    if environment.platform == ANY_PLATFORM:
        return [ANY_PLATFORM]
    _, major, newest, machine = environment.platform.split("_", 3)
    names = (
        name
        for minor in range(int(newest), _OLDEST_GLIBC_MINOR - 1, -1)
        for name in (f"manylinux_{major}_{minor}", _LEGACY_TAGS.get(minor))
    )
    return [f"{name}_{machine}" for name in (*names, "linux") if name]


def can_load(environment: Environment, wheel_tags: Iterable[str]) -> bool:
    python = tuple(map(int, environment.python.split(".")[:2]))
    platforms, interpreter = platform_tags(environment), "cp{}{}".format(*python)
    supported = {
        *tags.cpython_tags(python, [interpreter], platforms),
        *tags.compatible_tags(python, interpreter, platforms),
    }
    return any(supported & tags.parse_tag(tag) for tag in wheel_tags)


def _importable_name(stored: PurePosixPath) -> str | None:
    """None for a wheel's commands, C headers and the like, which pip would put elsewhere."""
    if not stored.parts[0].endswith(".data"):
        return str(stored)
    return "/".join(stored.parts[2:]) if stored.parts[1:2] in (("purelib",), ("platlib",)) else None
