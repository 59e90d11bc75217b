"""The supervisor's side of a fork server: its slot folder, and starting and ending its sandbox."""

import json
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.protocol import Imported, Ready
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import Launcher, LaunchRequest, SandboxError
from ingestion_program.supervision.channel import Channel, Interrupted
from tasks_data.base.temporary import temporary_folder
from tasks_data.runtime.environment import Runtime

PREPARE_SECONDS = 180
"""For the sandbox to start, and again for a model to load. Neither is the submission's time."""


class ForkServer:
    """A new slot folder under `workspace`, with only our code, and the sandbox that runs on it.

    The sandbox may be launched before the folder has a submission, and replaced afterwards.
    """

    def __init__(
        self,
        launcher: Launcher,
        limits: Limits,
        runtime: Runtime,
        workspace: Path | None = None,
        cores: tuple[int, ...] = (),
    ) -> None:
        with ExitStack() as files:
            self.folder = SlotFolder(files.enter_context(temporary_folder(workspace)) / "slot")
            self.folder.copy_code()
            self._files = files.pop_all()
        self._launcher, has_gpu = launcher, launcher.gpu is not None
        self._request = LaunchRequest(
            self.folder, limits, runtime, launcher.framework, has_gpu, cores
        )
        self.channel: Channel | None = None
        self.is_prepared = False

    @property
    def is_importing(self) -> bool:
        """Whether a launched server has yet to import its framework. It does not wait."""
        return self.channel is not None and not self.is_prepared and self.channel.is_silent()

    def launch(self) -> Channel:
        """Starts the sandbox unless it runs, and does not wait for it. Raises `SandboxError`."""
        self.channel = self.channel or Channel(self._launcher.launch(self._request))
        return self.channel

    def prepare(self, task_modules: Iterable[str], cancelled: Callable[[], bool]) -> dict[str, str]:
        """Has the server import what the folder's submission and the task need, and waits for it.

        Returns the versions inside. Raises `SandboxError`, or `Interrupted` if it is cancelled.
        """
        channel, deadline = self.launch(), time.monotonic() + PREPARE_SECONDS
        channel.sandbox.send(json.dumps(sorted(task_modules)).encode() + b"\n")
        try:
            while isinstance(event := channel.next_event(deadline, cancelled), Imported):
                pass
        except Interrupted as interruption:
            if interruption.verdict is Verdict.CANCELLED:
                raise
            details = channel.sandbox.diagnostics().strip() or interruption.reason
            raise SandboxError(f"The sandbox did not start. {details}") from interruption
        self.is_prepared = True
        return event.versions if isinstance(event, Ready) else {}

    def end_sandbox(self) -> None:
        channel, self.channel, self.is_prepared = self.channel, None, False
        if channel:
            # With its engine gone it is out of reach, but a server exits when its input closes.
            with suppress(SandboxError):
                channel.sandbox.close()

    def close(self) -> None:
        with self._files:
            self.end_sandbox()
