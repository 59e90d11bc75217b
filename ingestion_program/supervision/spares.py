"""Sandboxes that import their framework ahead of need, and have seen no submission."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.fork_server import ForkServer
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework

log = structlog.get_logger()


@dataclass(frozen=True)
class _Spare:
    server: ForkServer
    limits: Limits
    installation: object


class Spares:
    """One slot's spare sandboxes, at most one for each framework. One thread uses it at a time.

    A sandbox's limits are fixed when it starts, so a spare has those that were last asked for.
    """

    def __init__(self, launchers: Mapping[Framework, Launcher]) -> None:
        self._launchers = launchers
        self._limits = dict.fromkeys(launchers, Limits())
        # None where one could not start. It is not tried again until the slot has had work.
        self._spares: dict[Framework, _Spare | None] = {}

    @property
    def are_all_started(self) -> bool:
        return len(self._spares) == len(self._launchers)

    def start_next(self, runtime: Runtime, workspace: Path, cores: tuple[int, ...] = ()) -> None:
        """Starts a missing spare, unless one is still importing. Call it while the slot is idle.

        Under bubblewrap the sandbox ends with the calling thread.
        """
        if self.are_all_started or self._importing():
            return
        framework = next(each for each in self._launchers if each not in self._spares)
        launcher, limits, server = self._launchers[framework], self._limits[framework], None
        self._spares[framework] = None
        try:
            installation = launcher.installation()
            server = ForkServer(launcher, limits, runtime, workspace, cores)
            server.launch()
        except (SandboxError, OSError) as error:
            log.warning("a spare sandbox did not start", framework=framework, reason=str(error))
            if server:
                server.close()
        else:
            self._spares[framework] = _Spare(server, limits, installation)

    def take(self, framework: Framework, limits: Limits) -> ForkServer | None:
        """Hands over the framework's spare, if a sandbox that started now would be no different."""
        self._limits[framework] = replace(limits, time_seconds=Limits.time_seconds)
        spare = self._spares.pop(framework, None)
        for other in self._importing():  # It would take the CPU from a model whose clock runs.
            self._discard(other)
        if spare is None:
            return None
        if spare.limits == self._limits[framework] and self._is_current(framework, spare):
            return spare.server
        spare.server.close()
        return None

    def close(self) -> None:
        """Ends them all. Others can be started afterwards."""
        for framework in list(self._spares):
            self._discard(framework)

    def _is_current(self, framework: Framework, spare: _Spare) -> bool:
        try:
            return self._launchers[framework].installation() == spare.installation
        except (SandboxError, OSError):  # A new sandbox reports it.
            return False

    def _importing(self) -> list[Framework]:
        return [each for each, spare in self._spares.items() if spare and spare.server.is_importing]

    def _discard(self, framework: Framework) -> None:
        if spare := self._spares.pop(framework):
            spare.server.close()
