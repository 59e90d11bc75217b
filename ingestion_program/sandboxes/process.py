"""A fork server that is a subprocess of ours, with its memory watched from outside."""

import os
import site
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.memory import resident_bytes, total_bytes
from ingestion_program.sandboxes.base import LaunchRequest, SandboxError, SandboxKind
from ingestion_program.sandboxes.gpus import Gpu
from ingestion_program.sandboxes.interpreter import inspect_interpreter, require_framework
from tasks_data.runtime.frameworks import Framework


class ProcessSandbox:
    """A `Sandbox` over pipes. Its memory is polled, so a short burst can pass the limit."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], limits: Limits
    ) -> None:
        self._limit_bytes = limits.memory_mb * MB
        self._errors = TemporaryFile()  # noqa: SIM115
        try:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise SandboxError(f"{command[0]}: {error.strerror}") from error
        assert self.process.stdin and self.process.stdout
        self._requests, self._events = self.process.stdin, self.process.stdout

    def send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._requests.write(data)

    def receive(self, timeout_seconds: float) -> bytes | None:
        readable = wait([self._events.fileno()], timeout_seconds)  # `select` stops at 1,023.
        return self._events.read(65536) if readable else None

    def exceeded_memory(self) -> bool:
        pids = [self.process.pid, *(process.pid for process in _descendants(self.process))]
        # The first sum is an upper bound, and a hundred times quicker than the second.
        return (
            sum(map(resident_bytes, pids)) > self._limit_bytes
            and total_bytes(pids) > self._limit_bytes
        )

    def diagnostics(self) -> str:
        self._errors.seek(0)
        return self._errors.read()[-4000:].decode(errors="replace")

    def close(self) -> None:
        self.kill()
        self.process.wait()
        for file in (self._requests, self._events, self._errors):
            file.close()

    def kill(self) -> None:
        kill_descendants(self.process)
        self.process.kill()


def kill_descendants(process: subprocess.Popen[bytes]) -> None:
    for descendant in _descendants(process):
        with suppress(psutil.NoSuchProcess):
            descendant.kill()


def _descendants(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    if process.poll() is not None:  # its id may be another's by now
        return []
    return psutil.Process(process.pid).children(recursive=True)


class PlainLauncher:
    """The launcher `none`: limits of time and memory, and no isolation. For your own code."""

    kind: SandboxKind = "none"

    def __init__(
        self,
        gpu: Gpu | None = None,
        framework: Framework = Framework.TENSORFLOW,
        python: Path = Path(sys.executable),
        shows_all_gpus: bool = False,
        may_run_task_code: bool = False,
    ) -> None:
        self.gpu, self.framework, self._python = gpu, framework, python
        self._shows_all_gpus, self.may_run_task_code = shows_all_gpus, may_run_task_code
        self.description = {"sandbox": str(self.kind)} | ({"gpu": gpu.name} if gpu else {})

    def require_usable(self) -> None:
        require_framework(self._python, self.framework)

    def installation(self) -> object:
        return inspect_interpreter(self._python).change_times()

    def launch(self, request: LaunchRequest) -> ProcessSandbox:
        return ProcessSandbox(*self.prepare(request), request.limits)

    def prepare(self, request: LaunchRequest) -> tuple[list[str], dict[str, str]]:
        """Makes the scratch folder, and returns the server's command and environment."""
        root = request.folder.root
        scratch = root.with_name("scratch")
        scratch.mkdir(exist_ok=True)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PGDL_")}
        environment |= request.environment(root, str(scratch))
        if not self._shows_all_gpus:
            environment["CUDA_VISIBLE_DEVICES"] = self.gpu.uuid if self.gpu else ""
        # With another HOME, Python would no longer find packages installed for the user.
        environment["PYTHONUSERBASE"] = site.getuserbase()
        return [str(self._python), *request.arguments(root, is_sandboxed=False)], environment
