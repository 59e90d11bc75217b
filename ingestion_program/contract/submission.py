"""A submission's files: what they import, and how they are zipped and written for a run."""

import io
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TypeVar, cast
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.framework import stated_framework
from ingestion_program.contract.imports import Imports, find_imports
from ingestion_program.contract.packing import BUNDLE_FOLDER
from ingestion_program.contract.parser_process import parse_within_limits
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework

T = TypeVar("T")

_UNIX = 3


@dataclass(frozen=True)
class SubmissionFiles:
    """The files in and below the folder of complexity.py, by their path from it.

    `executables` are those of them that are programs.
    """

    files: Mapping[str, bytes]
    executables: frozenset[str] = frozenset()
    # Before Python 3.12, `cached_property` would make all uploads wait for the slowest parse.
    _parsed: dict[object, object] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def own_files(self) -> dict[str, bytes]:
        """The files that its authors wrote, without the bundled packages."""
        return {name: self.files[name] for name in self.files if _installed_name(name) == name}

    @cached_property
    def bundled_files(self) -> dict[str, bytes]:
        """The bundled packages' files, by the paths that `write_to` gives them."""
        bundled = (name for name in self.files if name not in self.own_files)
        return {_installed_name(name): self.files[name] for name in bundled}

    @property
    def imports(self) -> Imports:
        """What its own files import."""
        return self._parse(find_imports)

    @property
    def framework(self) -> Framework | None:
        """The framework that it names or imports, if any. Raises if `FRAMEWORK` is invalid."""
        return self._parse(stated_framework)

    def to_zip(self) -> bytes:
        """The files as a zip. The same files always give the same bytes."""
        if bad := [name for name in self.files if name.encode(errors="replace").decode() != name]:
            raise SubmissionError(f"A zip cannot hold a name that is not UTF-8: {listing(bad)}.")
        buffer = io.BytesIO()
        with ZipFile(buffer, "w") as archive:
            for name, content in sorted(self.files.items()):
                member = ZipInfo(name)
                member.create_system = _UNIX
                member.external_attr = (stat.S_IFREG | self._permissions(name)) << 16
                archive.writestr(member, content, ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def from_zip(cls, stream: IO[bytes]) -> "SubmissionFiles":
        """Reads back what `to_zip` wrote, which was checked when it was admitted."""
        with ZipFile(stream) as archive:
            modes = {each.filename: each.external_attr >> 16 for each in archive.infolist()}
            executables = frozenset(name for name in modes if modes[name] & stat.S_IXUSR)
            return cls({name: archive.read(name) for name in modes}, executables)

    def write_to(self, folder: Path) -> None:
        """Writes the files for a run: bundled packages go beside complexity.py, to be imported."""
        for name, content in self.files.items():
            path = folder / _installed_name(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if name in self.executables:
                path.chmod(self._permissions(name))

    def _parse(self, function: Callable[[Mapping[str, bytes]], T]) -> T:
        if function not in self._parsed:
            sources = {name: data for name, data in self.own_files.items() if name.endswith(".py")}
            size = sum(map(len, sources.values()))
            self._parsed[function] = parse_within_limits(function, sources, size)
        return cast(T, self._parsed[function])

    def _permissions(self, name: str) -> int:
        return 0o755 if name in self.executables else 0o644


def _installed_name(name: str) -> str:
    return name.removeprefix(f"{BUNDLE_FOLDER}/")
