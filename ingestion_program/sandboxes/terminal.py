"""A fork server that shares the user's terminal, for a debugger. It has no sandbox and no limit."""

import dataclasses
import select
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes.base import LaunchRequest, SandboxKind
from ingestion_program.sandboxes.process import PlainLauncher, kill_descendants


class TerminalLauncher:
    """Runs what the launcher `none` would. The submission prints to the descriptor `output`."""

    kind: SandboxKind = "none"

    def __init__(self, plain: PlainLauncher, output: int) -> None:
        self._plain, self._output = plain, output
        self.framework, self.gpu = plain.framework, plain.gpu
        self.may_run_task_code = plain.may_run_task_code
        # A value may have been changed in the debugger, so it is not one of the same runtime.
        self.description = plain.description | {"debugger": "pdb"}

    def require_usable(self) -> None:
        self._plain.require_usable()

    def installation(self) -> object:
        return self._plain.installation()

    def launch(self, request: LaunchRequest) -> "TerminalServer":
        command, environment = self._plain.prepare(dataclasses.replace(request, limits=Limits()))
        return TerminalServer(command, environment | {"HOME": str(Path.home())}, self._output)


class TerminalServer:
    """A `Sandbox` whose protocol goes over a socket, which leaves the standard streams free."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], output: int) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                env=environment,
                stdout=output,
                pass_fds=[theirs.fileno()],
            )

    def send(self, data: bytes) -> None:
        with suppress(ConnectionError):
            self._socket.sendall(data)

    def receive(self, timeout_seconds: float) -> bytes | None:
        readable, _, _ = select.select([self._socket], [], [], timeout_seconds)
        with suppress(ConnectionError):
            return self._socket.recv(65536) if readable else None
        return b""

    def exceeded_memory(self) -> bool:
        return False

    def diagnostics(self) -> str:
        return ""

    def close(self) -> None:
        kill_descendants(self._process)
        self._process.kill()
        self._process.wait()
        self._socket.close()
