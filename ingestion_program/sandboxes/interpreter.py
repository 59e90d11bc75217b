"""What a Python interpreter consists of, and which frameworks it has. It need not be ours."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ingestion_program.sandboxes.base import SandboxError
from tasks_data.runtime.frameworks import Framework

_DESCRIBE = """
import importlib.util, json, site, sys, sysconfig
sites = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps({
    "executable": sys.executable,
    "libraries": [sys.base_prefix + "/lib", sysconfig.get_path("stdlib")],
    "sites": [folder for folder in sites if folder in sys.path],
    "found": [name for name in sys.argv[1:] if importlib.util.find_spec(name)],
}))
"""


@dataclass(frozen=True)
class Interpreter:
    """A Python installation, with links resolved. `sites` are the folders of installed packages."""

    executable: Path
    libraries: tuple[Path, ...]
    sites: tuple[Path, ...]
    frameworks: tuple[Framework, ...]

    def change_times(self) -> list[int]:
        """When each of `sites` last gained or lost a package. An upgrade does both."""
        return [site.stat().st_mtime_ns for site in self.sites]


@cache
def inspect_interpreter(python: Path) -> Interpreter:
    """Runs the interpreter to ask it. Raises `SandboxError` if it is not a working Python."""
    command = [str(python), "-P", "-c", _DESCRIBE, *Framework]
    try:
        output = subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        found = json.loads(output.strip().rpartition(b"\n")[2])
    except OSError as error:
        raise SandboxError(f"The interpreter {python} cannot run: {error.strerror}.") from error
    except (subprocess.CalledProcessError, ValueError) as error:
        raise SandboxError(f"{python} is not an interpreter of Python 3.11 or later.") from error
    return Interpreter(
        executable=Path(found["executable"]).resolve(),
        libraries=tuple(Path(folder).resolve() for folder in found["libraries"]),
        sites=tuple(Path(folder).resolve() for folder in found["sites"]),
        frameworks=tuple(map(Framework, found["found"])),
    )


def require_framework(python: Path, framework: Framework) -> None:
    if framework not in inspect_interpreter(python).frameworks:
        raise SandboxError(
            f"{framework.label} is not installed for {python}. Run: {framework.install_command}"
        )
