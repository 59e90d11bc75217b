"""The versions of the code that a measure imported from outside its own files."""

import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from pgdl.local.saving.digests import digest_of
from scoring_program.paper.record import file_digest


def imported_versions(files: Mapping[str, str]) -> dict[str, str]:
    """From files by module, `current_version` by distribution or by file.

    A file that exists only inside a sandbox is left out.
    """
    installed = [sysconfig.get_path(name) for name in ("purelib", "platlib")]
    sources = []
    for module, file in files.items():
        is_installed = any(map(Path(file).is_relative_to, installed))
        names = _distributions().get(module.partition(".")[0], ()) if is_installed else ()
        sources += names or [file]
    return {source: found for source in sorted(sources) if (found := current_version(source))}


@cache
def current_version(source: str) -> str | None:
    """A distribution's version, or the hash of a module's file or of a package's files."""
    path = Path(source)
    with suppress(OSError, ValueError, metadata.PackageNotFoundError):
        if not path.is_absolute():
            return metadata.version(source)
        if path.suffix in (".py", ".so") and path.is_file():
            files = path.parent.rglob("*.py") if path.name == "__init__.py" else [path]
            return digest_of({str(file): file_digest(file) for file in files if file.is_file()})
    return None


@cache
def _distributions() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()
