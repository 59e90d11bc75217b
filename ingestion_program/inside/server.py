"""The fork server: imports the submission's framework once, then gives each model a fresh child.

It runs no operation of that framework itself, because a child forked after one would hang.
In a sandbox it is process 1, which the submission can neither signal nor read.
"""

import codecs
import gc
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.local_call import WORKING_FOLDER, LocalRequest
from ingestion_program.contract.memory import resident_bytes
from ingestion_program.contract.protocol import (
    LOADED,
    MAX_RESULT_BYTES,
    Ended,
    Event,
    Imported,
    Memory,
    Output,
    Ready,
    Setup,
    Started,
)
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.inside import cleanup, confinement, libraries
from ingestion_program.inside.child import run_child
from ingestion_program.inside.kept_files import file_events
from ingestion_program.inside.repeatable import repeatable
from ingestion_program.inside.spawning import CAN_FORK, has_exited, spawn_child

_TICK_SECONDS = 0.1
_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


class Server:
    """Reads requests from standard input, and writes the protocol's events to standard output.

    With the descriptor `connection` it uses that for both, and its children get the terminal.
    """

    def __init__(self, setup: Setup, connection: int | None = None) -> None:
        if setup.is_sandboxed and os.getpid() != 1:  # It would end processes of the host.
            sys.exit("The sandbox must start the fork server as its process 1.")
        self.setup, self.has_terminal = setup, connection is not None
        self.task_modules: list[str] = []
        if connection is not None:
            self.requests, self._events = connection, os.fdopen(os.dup(connection), "wb")
            return
        # The protocol gets descriptors of its own, so that a library's prints cannot corrupt it.
        self.requests, self._events = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, event: Event) -> None:
        self._events.write(event.model_dump_json().encode() + b"\n")
        self._events.flush()

    def serve(self) -> None:
        scratch, is_sandboxed = Path(os.environ["TMPDIR"]), self.setup.is_sandboxed
        os.chdir(scratch)
        gc.disable()  # Collecting would only slow the imports.
        with libraries.without_logs() if self.has_terminal else nullcontext():
            BACKENDS[self.setup.framework].import_framework()
            self.send(Imported())
            with os.fdopen(self.requests, "rb", buffering=0, closefd=False) as requests:
                if not (line := requests.readline()):
                    return
            self.task_modules = json.loads(line)
            versions = self._preload()
        # Process 1 gets only signals that it handles. In a terminal, Ctrl-C is for the child.
        signal.signal(signal.SIGINT, signal.SIG_IGN if self.has_terminal else signal.SIG_DFL)
        confinement.confine_server(is_sandboxed, self.setup.has_gpu)
        cleanup.wipe_scratch(scratch, is_sandboxed)
        initial_state = cleanup.fingerprint(scratch, is_sandboxed)
        gc.freeze()  # A child's collections would otherwise copy every page that it inherits.
        gc.enable()
        self.send(Ready(versions=versions))
        with repeatable(BACKENDS[self.setup.framework], self.setup.runtime):
            self._run_models(scratch, initial_state)

    def _run_models(self, scratch: Path, initial_state: object) -> None:
        is_sandboxed = self.setup.is_sandboxed
        while os.read(self.requests, 1):
            oom_kills = _oom_kills(is_sandboxed)
            local = SlotFolder(self.setup.folder).local_request()
            result, exit_code = _Child(self, local).wait()
            if local and local.keeps_files:
                for event in file_events(scratch / WORKING_FOLDER):
                    self.send(event)
            is_wiped = cleanup.wipe_scratch(scratch, is_sandboxed)
            reusable = is_wiped and cleanup.fingerprint(scratch, is_sandboxed) == initial_state
            out_of_memory = _oom_kills(is_sandboxed) > oom_kills
            self.send(
                Ended(
                    result=result,
                    exit_code=exit_code,
                    out_of_memory=out_of_memory,
                    reusable=reusable,
                )
            )

    def _preload(self) -> dict[str, str]:
        """Imports the libraries for the submission and the task, and returns all versions."""
        backend = BACKENDS[self.setup.framework]
        submission = SlotFolder(self.setup.folder).submission
        libraries.preload(submission, self.setup.framework, self.task_modules)
        backend.preload(submission, self.setup.runtime)
        return libraries.versions(backend.distributions)


class _Child:
    """Starts a child for the model in the slot folder, and relays what it does."""

    def __init__(self, server: Server, local: LocalRequest | None) -> None:
        self._server, self._is_sandboxed = server, server.setup.is_sandboxed
        self._max_log_bytes = server.setup.limits.log_bytes
        self._result_socket, child_socket = socket.socketpair()
        self._log, log_end = os.pipe()
        log = None if server.has_terminal else log_end
        if CAN_FORK:
            self._pid = os.fork()
            if self._pid == 0:
                run_child(server.setup, child_socket, log, local, nullcontext())
        else:
            self._pid = spawn_child(server.setup, server.task_modules, child_socket.fileno(), log)
        child_socket.close()
        os.close(log_end)
        self._open_descriptors = {self._result_socket.fileno(), self._log}
        self._result = b""
        self._has_started = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._log_bytes = 0
        self._peak_bytes = 0

    def wait(self) -> tuple[str, int]:
        """Relays the child's events until it and all that it started have exited.

        Returns its result and its exit code.
        """
        oom_kills, next_poll = _oom_kills(self._is_sandboxed), time.monotonic() + _TICK_SECONDS
        while not has_exited(self._pid):
            # Its end of the socket closes just before it exits.
            self._relay(
                _TICK_SECONDS if self._result_socket.fileno() in self._open_descriptors else 0.001
            )
            if time.monotonic() >= next_poll:
                next_poll = time.monotonic() + _TICK_SECONDS
                self._report_memory()
                if _oom_kills(self._is_sandboxed) > oom_kills:
                    break
        exit_code = cleanup.end_processes(self._pid, self._is_sandboxed)
        drain_until = time.monotonic() + 1  # Without a sandbox, a writer may have escaped.
        while self._open_descriptors and time.monotonic() < drain_until and self._relay(0):
            pass
        self._result_socket.close()
        os.close(self._log)
        if (dropped := self._log_bytes - self._max_log_bytes) > 0:
            self._server.send(Output(text=f"\n[{dropped:,} more bytes of output were dropped]\n"))
        return self._result.decode(errors="replace"), exit_code

    def _relay(self, timeout_seconds: float) -> bool:
        requests = self._server.requests
        readable, _, _ = select.select([requests, *self._open_descriptors], [], [], timeout_seconds)
        for descriptor in readable:
            if descriptor == requests:  # The supervisor is silent during a run, unless it is gone.
                cleanup.end_processes(self._pid, self._is_sandboxed)
                os._exit(0)
            data = b""
            with suppress(ConnectionResetError):
                data = os.read(descriptor, 65536)
            if not data:
                self._open_descriptors.remove(descriptor)
            elif descriptor == self._log:
                self._handle_output(data)
            else:
                self._handle_result(data)
        return bool(readable)

    def _handle_output(self, data: bytes) -> None:
        if (room := self._max_log_bytes - self._log_bytes) > 0:
            self._server.send(Output(text=self._decoder.decode(data[:room])))
        self._log_bytes += len(data)

    def _handle_result(self, data: bytes) -> None:
        if data == LOADED and not self._has_started:
            # The child waits for the echo, so the clock runs before the submission can interfere.
            self._has_started = True
            self._report_memory()
            self._server.send(Started())
            self._result_socket.send(LOADED)
        else:
            self._result = (self._result + data)[:MAX_RESULT_BYTES]

    def _report_memory(self) -> None:
        if (held := resident_bytes(self._pid)) > self._peak_bytes:
            self._peak_bytes = held
            self._server.send(Memory(peak_bytes=held))


def _oom_kills(is_sandboxed: bool) -> int:
    """How many processes the kernel has ended for our container's memory limit."""
    if is_sandboxed:
        for path in filter(Path.exists, map(Path, _OOM_COUNTERS)):
            return int(dict(map(str.split, path.read_text().splitlines())).get("oom_kill", 0))
    return 0


if __name__ == "__main__":
    Server(Setup.model_validate_json(sys.argv[1]), *map(int, sys.argv[2:])).serve()
    os._exit(0)
