"""Picks the kind of sandbox, and makes its launchers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ingestion_program.sandboxes.base import ISOLATING, Launcher, SandboxError, SandboxKind
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.docker.launcher import DockerLauncher
from ingestion_program.sandboxes.gpus import Gpu
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.sandboxes.settings import SandboxSettings
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class Launchers:
    """`owner` labels containers. `hidden` are folders with answers, beside the data directory."""

    settings: SandboxSettings
    owner: str
    hidden: Sequence[Path] = ()

    def choose(self) -> SandboxKind:
        """The kind that the settings name, or the best that has a framework. Never `none` unasked.

        One kind serves all frameworks, so that none slips to a weaker sandbox for lack of an image.
        """
        kinds = ISOLATING if self.settings.sandbox == "auto" else (self.settings.sandbox,)
        problems: list[str] = []
        for kind in kinds:
            found = self.problems(kind)
            if len(found) < len(self.settings.wanted_frameworks):
                return kind
            problems += found.values()
        heading = [] if kinds == ("none",) else ["No sandbox can be started."]
        raise SandboxError("\n".join([*heading, *dict.fromkeys(problems)]))

    def frameworks(self, kind: SandboxKind) -> list[Framework]:
        """Those that this kind has here. Raises if one that the settings name is missing."""
        problems = self.problems(kind)
        if problems and self.settings.frameworks:
            raise SandboxError("\n".join(problems.values()))
        return [each for each in self.settings.wanted_frameworks if each not in problems]

    def problems(self, kind: SandboxKind) -> dict[Framework, str]:
        """For each wanted framework that this kind cannot start, the reason and the remedy."""
        found = {}
        for framework in self.settings.wanted_frameworks:
            try:
                self.make(kind, framework).require_usable()
            except SandboxError as error:
                found[framework] = str(error)
        return found

    def make(self, kind: SandboxKind, framework: Framework, gpu: Gpu | None = None) -> Launcher:
        settings = self.settings
        if kind == "docker":
            image, runtime = settings.image_for(framework), settings.docker_runtime
            return DockerLauncher(image, self.owner, gpu, runtime, settings.docker_cpus, framework)
        python = settings.python_for(framework)
        if kind == "bubblewrap":
            return BubblewrapLauncher(gpu, [settings.data_dir, *self.hidden], framework, python)
        return PlainLauncher(gpu, framework, python)
