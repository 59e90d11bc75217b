"""The settings of a machine that runs submissions, for a site or for a local command."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import NoDecode

from ingestion_program.sandboxes.base import SandboxKind
from ingestion_program.settings import MachineSettings
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework


def _split_list(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def _find_program(path: Path) -> Path:
    """The program's absolute path. Links are kept, or a virtual environment would be lost."""
    found = shutil.which(path.expanduser())
    if found is None:
        raise ValueError(f"{path} is no program. Name an interpreter, such as ENV/bin/python.")
    return Path(found).absolute()


_Python = Annotated[Path, AfterValidator(_find_program)]
_Frameworks = Annotated[list[Framework], Field(min_length=1), BeforeValidator(_split_list)]


class SandboxSettings(MachineSettings):
    """How submissions run. Without `frameworks`, a machine has each one that works on it."""

    sandbox: Literal["auto", SandboxKind] = "auto"
    frameworks: Annotated[_Frameworks | None, NoDecode] = None
    threads: PositiveInt = Runtime.threads
    onednn: bool = Runtime.onednn
    tensorflow_python: _Python = Path(sys.executable)
    torch_python: _Python = Path(sys.executable)
    sandbox_image: str = "pgdl-sandbox"
    torch_sandbox_image: str = "pgdl-sandbox-torch"
    docker_runtime: str | None = None
    docker_cpus: PositiveFloat = 2

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.threads, self.onednn)

    @property
    def wanted_frameworks(self) -> list[Framework]:
        return [each for each in Framework if each in (self.frameworks or Framework)]

    def python_for(self, framework: Framework) -> Path:
        return self.torch_python if framework is Framework.TORCH else self.tensorflow_python

    def image_for(self, framework: Framework) -> str:
        return self.torch_sandbox_image if framework is Framework.TORCH else self.sandbox_image
