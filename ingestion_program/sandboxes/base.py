"""What the supervisor needs from any kind of sandbox."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, get_args

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.protocol import Setup
from ingestion_program.contract.slot_folder import SlotFolder
from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework

if TYPE_CHECKING:
    from ingestion_program.sandboxes.gpus import Gpu

MOUNT_POINT = Path("/sandbox")

SandboxKind = Literal["docker", "bubblewrap", "none"]
"""In order of preference."""
SANDBOX_KINDS: tuple[SandboxKind, ...] = get_args(SandboxKind)
ISOLATING = tuple(kind for kind in SANDBOX_KINDS if kind != "none")


class SandboxError(InputError):
    """A sandbox could not be started. The message is for the machine's operator."""


@dataclass(frozen=True)
class LaunchRequest:
    """What a launcher is to start: a fork server on this folder, on these `cores` or on any."""

    folder: SlotFolder
    limits: Limits
    runtime: Runtime
    framework: Framework
    has_gpu: bool = False
    cores: tuple[int, ...] = ()

    @property
    def cpu_list(self) -> str:
        return ",".join(map(str, self.cores))

    def arguments(self, seen_at: Path = MOUNT_POINT, *, is_sandboxed: bool) -> list[str]:
        """Python's arguments for a fork server that sees the slot folder at `seen_at`."""
        setup = Setup(
            folder=seen_at,
            framework=self.framework,
            limits=self.limits,
            runtime=self.runtime,
            is_sandboxed=is_sandboxed,
            has_gpu=self.has_gpu,
        )
        return ["-P", "-B", "-u", "-m", "ingestion_program.inside.server", setup.model_dump_json()]

    def environment(self, seen_at: Path = MOUNT_POINT, scratch: str = "/tmp") -> dict[str, str]:
        """The fork server's environment variables."""
        return BACKENDS[self.framework].environment(self.runtime) | {
            # OpenBLAS starts its threads at import, and a fork server must have only one.
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": str(SlotFolder(seen_at).code),
            "PYTHONUTF8": "1",
            "HOME": scratch,
            "TMPDIR": scratch,
            "USER": "sandbox",
            "MPLBACKEND": "Agg",
            # Freed tensors are reused, not given back to the kernel and faulted in again.
            "MALLOC_MMAP_THRESHOLD_": str(32 * MB),
            "MALLOC_TRIM_THRESHOLD_": str(256 * MB),
        }


class Sandbox(Protocol):
    """A running fork server, and the streams to and from it."""

    def send(self, data: bytes) -> None:
        """Writes to the server. If it has died, that shows in `receive` and not here."""

    def receive(self, timeout_seconds: float) -> bytes | None:
        """What the server wrote: None if nothing yet, and no bytes if it has died."""

    def exceeded_memory(self) -> bool:
        """Whether it has passed its memory limit.

        It is called about ten times a second, and once more when the server has died.
        """

    def diagnostics(self) -> str:
        """What the launcher and the server, never the submission, wrote to standard error."""

    def close(self) -> None:
        """Ends every process in it. When this returns they are gone."""


class Launcher(Protocol):
    """Starts sandboxes for one framework."""

    @property
    def kind(self) -> SandboxKind: ...

    @property
    def framework(self) -> Framework: ...

    @property
    def gpu(self) -> "Gpu | None": ...

    @property
    def may_run_task_code(self) -> bool:
        """Whether it isolates a task's code, or the user has said that this needs no sandbox."""

    @property
    def description(self) -> dict[str, str]:
        """The kind, the GPU and the like, as they are stored with each result."""

    def require_usable(self) -> None:
        """Raises `SandboxError` with the reason and the remedy if it cannot start one here."""

    def installation(self) -> object:
        """A value that changes with the image or the packages that a new sandbox would have."""

    def launch(self, request: LaunchRequest) -> Sandbox: ...
