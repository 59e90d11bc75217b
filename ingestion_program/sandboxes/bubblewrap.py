"""A sandbox of Linux namespaces around one of this host's interpreters, with no daemon or image."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.sandboxes.base import MOUNT_POINT, LaunchRequest, SandboxError, SandboxKind
from ingestion_program.sandboxes.cgroups import new_cgroup
from ingestion_program.sandboxes.gpus import Gpu
from ingestion_program.sandboxes.interpreter import inspect_interpreter, require_framework
from ingestion_program.sandboxes.process import ProcessSandbox, kill_descendants
from tasks_data.base.errors import listing
from tasks_data.runtime.frameworks import Framework
from tasks_data.training.recipe import RECIPES

# Not all of /usr: /usr/share and /usr/local may hold datasets.
_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
# cuInit reads the state of the driver's modules, the PCI bus and the host's memory nodes.
_GPU_SYSFS = ("/sys/module/nvidia", "/sys/module/nvidia_uvm", "/sys/bus/pci", "/sys/devices")
_NAMESPACES = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts")
_NOBODY = "65534"


class BubblewrapLauncher:
    """Starts bubblewrap sandboxes. `hidden` folders are covered, even inside a mounted one."""

    kind: SandboxKind = "bubblewrap"
    may_run_task_code = True

    def __init__(
        self,
        gpu: Gpu | None = None,
        hidden: Sequence[Path] = (),
        framework: Framework = Framework.TENSORFLOW,
        python: Path = Path(sys.executable),
    ) -> None:
        self.gpu, self.framework, self._python = gpu, framework, python
        self._interpreter = inspect_interpreter(python)
        self._sites = {
            folder: Path(f"/packages/{index}")
            for index, folder in enumerate(self._interpreter.sites)
        }
        # Another environment may have its own copy of this project.
        copies = (site / "tasks_data" / RECIPES.name for site in self._sites)
        self._hidden = dict.fromkeys(path.resolve() for path in (RECIPES, *copies, *hidden))
        self.description = {"sandbox": str(self.kind)} | ({"gpu": gpu.name} if gpu else {})

    def require_usable(self) -> None:
        if missing := [device for device in self._gpu_devices() if not device.exists()]:
            raise SandboxError(
                f"CUDA needs {listing(missing)}, which a sandbox cannot create. "
                "Run: sudo nvidia-modprobe -u -c=0"
            )
        command = self.command([str(self._interpreter.executable), "-S", "-c", ""], scratch_mb=1)
        result = subprocess.run(command, capture_output=True, text=True, env={}, check=False)
        if result.returncode:
            raise SandboxError(
                f"bubblewrap cannot start a sandbox: {result.stderr.strip()}. It needs version 0.7 "
                "or later, and user namespaces, which containers and AppArmor may forbid."
            )
        require_framework(self._python, self.framework)

    def installation(self) -> object:
        return self._interpreter.change_times()

    def launch(self, request: LaunchRequest) -> ProcessSandbox:
        mount = ["--ro-bind", str(request.folder.root), str(MOUNT_POINT)]
        server = [str(self._interpreter.executable), "-s", *request.arguments(is_sandboxed=True)]
        command = self.command(server, request.limits.scratch_mb, mount)
        if request.cores:
            command = ["/usr/bin/taskset", "--cpu-list", request.cpu_list, *command]
        return _Bubblewrap(command, request.environment() | self.environment(), request.limits)

    def environment(self) -> dict[str, str]:
        paths = [SlotFolder(MOUNT_POINT).code, *self._sites.values()]
        environment = {
            "PATH": "/usr/bin:/bin",
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "CUDA_VISIBLE_DEVICES": self.gpu.uuid if self.gpu else "",
            "COUNT_PROCESSES_BY_USER": "1",
        }
        return environment | ({"LD_LIBRARY_PATH": str(self.gpu.driver_folder)} if self.gpu else {})

    def command(
        self, program: Sequence[str], scratch_mb: int, mounts: Sequence[str] = ()
    ) -> list[str]:
        """The command line that runs `program` in a new sandbox. `mounts` are options for bwrap."""
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise SandboxError("bubblewrap is not installed. Try: sudo apt install bubblewrap")
        scratch = ["--perms", "1777", "--size", str(scratch_mb * MB // 2), "--tmpfs"]
        return [
            *(bwrap, *_NAMESPACES, "--unshare-cgroup-try", "--hostname", "sandbox"),
            *("--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
            *("--proc", "/proc", "--dev", "/dev", *scratch, "/dev/shm", *scratch, "/tmp"),
            *self._libraries(),
            *self._gpu_mounts(),
            *mounts,
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"),
            *_unprivileged(),
            *program,
        ]

    def _libraries(self) -> Iterator[str]:
        own = [self._interpreter.executable, *self._interpreter.libraries]
        own += [self.gpu.driver_folder] if self.gpu else []
        paths = [*map(Path, _SYSTEM), *(path.resolve() for path in own)]
        mounts = {path: path for path in paths if path.exists()}
        for source, target in [*mounts.items(), *self._sites.items()]:
            yield from _mount("--ro-bind", source, target)
        for source, target in [*mounts.items(), *self._sites.items()]:
            for path in filter(Path.is_dir, self._hidden):
                if path.is_relative_to(source.resolve()):
                    cover = str(target / path.relative_to(source.resolve()))
                    yield from ("--tmpfs", cover, "--remount-ro", cover)

    def _gpu_devices(self) -> list[Path]:
        if self.gpu is None:
            return []
        shared = () if self.gpu.is_on_wsl else ("nvidiactl", "nvidia-uvm")
        return [self.gpu.device, *map(self.gpu.device.with_name, shared)]

    def _gpu_mounts(self) -> Iterator[str]:
        for device in self._gpu_devices():
            yield from _mount("--dev-bind", device, device)
        if self.gpu:
            tools = self.gpu.device.with_name("nvidia-uvm-tools")
            yield from _mount("--dev-bind-try", tools, tools)
            for folder in map(Path, _GPU_SYSFS):
                yield from _mount("--ro-bind-try", folder, folder)


def _mount(option: str, source: Path, target: Path) -> Iterator[str]:
    for parent in reversed(target.parents[:-1]):
        yield from ("--dir", str(parent))  # or only root could enter it
    yield from (option, str(source), str(target))


def _unprivileged() -> list[str]:
    """The last options, which leave the program with a user and a process count of its own."""
    if os.getuid() != 0:
        return ["--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY, "--"]
    # In a user namespace root would still own the host's files, and have no limit on processes.
    user = str(2**30 + secrets.randbelow(2**30))
    return [
        *("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP", "--"),
        *("/usr/bin/setpriv", "--reuid", user, "--regid", user, "--clear-groups"),
        *("--inh-caps=-all", "--bounding-set=-all", "--pdeathsig", "KILL"),
    ]


class _Bubblewrap(ProcessSandbox):
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], limits: Limits
    ) -> None:
        self._cgroup = cgroup = new_cgroup(limits.memory_mb)
        super().__init__(cgroup.wrap_command(command) if cgroup else command, environment, limits)

    def exceeded_memory(self) -> bool:
        return bool(self._cgroup and self._cgroup.exceeded_memory()) or super().exceeded_memory()

    def close(self) -> None:
        super().close()
        if self._cgroup:
            self._cgroup.remove()

    def kill(self) -> None:
        """Kills all in the sandbox but bwrap, which exits once the namespace is empty."""
        while self.process.poll() is None:
            kill_descendants(self.process)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.5)
