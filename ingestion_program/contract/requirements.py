"""Reads a submission's requirements.txt. A line that it cannot read is noted, and is no error."""

import json
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from packaging.requirements import Requirement

from ingestion_program.contract.environment import ANY_PLATFORM, Environment
from ingestion_program.contract.libraries import canonical_name

REQUIREMENTS_FILE = "requirements.txt"

# Both are of all the files together.
_MAX_BYTES = 2**20
_MAX_LINES = 5000
_MAX_LINE_CHARACTERS = 1000
_COMMENT = re.compile(r"(^|\s)#.*")
_HASH = re.compile(r"\s--hash[ =]\S+")
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)")
_WHEEL = re.compile(r"(?:.*[/\\])?([\w.]+)-\d[^/\\]*\.whl(?:#.*)?")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_SOURCE_OPTIONS = {"-i", "--index-url", "--extra-index-url", "-f", "--find-links"}
_SOURCE_FLAGS = {"--no-index", "--pre"}


@dataclass
class Requirements:
    """The packages that are listed for one environment, by their canonical names.

    `options` tell pip where to look. `unread` names each line that is neither.
    """

    listed: dict[str, list[Requirement]] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def read_requirements(files: Mapping[str, bytes], environment: Environment) -> Requirements:
    """Reads requirements.txt, and the files among `files` that it includes with `-r`."""
    found, names = Requirements(), [REQUIREMENTS_FILE] if REQUIREMENTS_FILE in files else []
    bytes_left, lines_left = _MAX_BYTES, _MAX_LINES
    for name in names:
        bytes_left -= len(files[name])
        lines = _lines(files[name]) if bytes_left >= 0 else []
        if bytes_left < 0 or (lines_left := lines_left - len(lines)) < 0:
            found.unread.append(f"{name}, which is too long")
            break
        for line in lines:
            option = _OPTION.fullmatch(line)
            key, value = (option[1], option[2].strip("\"'")) if option else ("", "")
            included = posixpath.normpath(posixpath.join(posixpath.dirname(name), value))
            if key in ("-r", "--requirement") and included in files:
                names += [] if included in names else [included]
            elif key in _SOURCE_OPTIONS or key in _SOURCE_FLAGS:
                found.options.append(key if key in _SOURCE_FLAGS else f"{key} {value}")
            elif not _add_requirement(found, line, environment):
                found.unread.append(f"{line[:80]!r} in {name}")
    return found


def applies(requirement: Requirement, environment: Environment, extra: str = "") -> bool:
    """Whether its marker holds in the sandbox, whatever this machine is."""
    is_any = environment.platform == ANY_PLATFORM
    values = {
        "extra": extra,
        "implementation_name": "cpython",
        "implementation_version": environment.python,
        "os_name": "posix",
        "platform_machine": "" if is_any else environment.platform.split("_", 3)[3],
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": environment.python,
        "python_version": ".".join(environment.python.split(".")[:2]),
        "sys_platform": "linux",
    }
    return not requirement.marker or requirement.marker.evaluate(values)


def _lines(data: bytes) -> list[str]:
    """The lines that say something, joined where they are continued."""
    text = "\n".join(data.decode(json.detect_encoding(data), "replace").splitlines())
    lines = (_COMMENT.sub("", line) for line in text.split("\n"))
    joined = _HASH.sub("", "\n".join(lines).replace("\\\n", " ")).split("\n")
    return [" ".join(words) for line in joined if (words := line.split())]


def _add_requirement(found: Requirements, line: str, environment: Environment) -> bool:
    """Returns whether the line is a requirement."""
    if len(line) > _MAX_LINE_CHARACTERS:
        return False
    if " @ " not in line and (named := _EGG.search(line) or _WHEEL.fullmatch(line)):
        line = f"{named[1]} @ {line.removeprefix('-e ')}"
    with suppress(ValueError, KeyError, RecursionError):
        requirement = Requirement(line)
        if applies(requirement, environment):
            requirement.marker = None
            found.listed.setdefault(canonical_name(requirement.name), []).append(requirement)
        return True
    return False
