"""Picks the kind of sandbox, and makes its launchers."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ingestion_program.sandboxes.base import ISOLATING, Launcher, SandboxError, SandboxKind
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.docker.launcher import DockerLauncher
from ingestion_program.sandboxes.gpus import Gpu
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.sandboxes.settings import SandboxSettings
from tasks_data.runtime.frameworks import Framework


class Workload(Enum):
    """Whose code will run, which decides whether it may run without a sandbox."""

    SITE = auto()
    """Uploads to a site. They need a sandbox."""
    DEMO = auto()
    """Uploads to the demo, which listens only on loopback. They get a sandbox if one works."""
    OTHERS_CODE = auto()
    """A zip given to a local command. It gets a sandbox if one works."""
    TASK_CODE = auto()
    """A task's code that the user of a local command does not trust. It needs a sandbox."""
    OWN_CODE = auto()
    """A folder or a file given to a local command. It gets no sandbox."""


@dataclass(frozen=True)
class Launchers:
    """Makes launchers from the settings.

    `owner` labels containers. `hidden` are folders with reference data, which a sandbox must not
    see any more than the data directory. Only a local command sets `trusts_task_code`.
    """

    settings: SandboxSettings
    owner: str
    hidden: Sequence[Path] = ()
    trusts_task_code: bool = False

    def choose(
        self,
        workload: Workload = Workload.SITE,
        needed: Collection[Framework] = (),
        on_fallback: Callable[[str], object] = lambda _: None,
    ) -> SandboxKind:
        """Decides which kind of sandbox to use, and whether code may run without one.

        A kind that the settings name is used, or `SandboxError` is raised. So is an explicit `auto`
        for a local command. Otherwise `workload` decides. If that means `none` because no sandbox
        works, `on_fallback` is told why. `needed` are frameworks that the sandbox must all have.

        One kind serves all frameworks, so that none slips to a weaker sandbox for lack of an image.
        """
        if self.settings.sandbox != "auto":
            return self._first_working([self.settings.sandbox])
        if workload is Workload.TASK_CODE:
            return self._first_working(ISOLATING, needed)
        is_auto_explicit = "sandbox" in self.settings.model_fields_set
        if workload is Workload.SITE or (is_auto_explicit and workload is not Workload.DEMO):
            return self._first_working(ISOLATING)
        if workload is not Workload.OWN_CODE:
            try:
                return self._first_working(ISOLATING, needed)
            except SandboxError as error:
                on_fallback(str(error))
        return self._first_working(["none"])

    def _first_working(
        self, kinds: Sequence[SandboxKind], needed: Collection[Framework] = ()
    ) -> SandboxKind:
        problems: list[str] = []
        for kind in kinds:
            found = self.problems(kind)
            if len(found) < len(self.settings.wanted_frameworks) and not found.keys() & needed:
                return kind
            problems += found.values()
        heading = [] if "none" in kinds else ["No sandbox can be started."]
        raise SandboxError("\n".join([*heading, *dict.fromkeys(problems)]))

    def frameworks(self, kind: SandboxKind) -> list[Framework]:
        """The frameworks that this kind can run here. Raises if the settings name one it cannot."""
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
        """A launcher, which is not yet checked with `require_usable`."""
        settings = self.settings
        if kind == "docker":
            image, runtime = settings.image_for(framework), settings.docker_runtime
            return DockerLauncher(image, self.owner, gpu, runtime, settings.docker_cpus, framework)
        python = settings.python_for(framework)
        if kind == "bubblewrap":
            return BubblewrapLauncher(gpu, [settings.data_dir, *self.hidden], framework, python)
        return PlainLauncher(gpu, framework, python, may_run_task_code=self.trusts_task_code)
