"""A sandbox that is a Docker container, with limits that the kernel enforces.

It cannot outlive us: when we die its input closes, its server exits, and the engine removes it.
"""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.errors import ImageNotFound
from docker.types import DeviceRequest, LogConfig, Mount

from ingestion_program.contract.limits import MB
from ingestion_program.sandboxes.base import MOUNT_POINT, LaunchRequest, SandboxError, SandboxKind
from ingestion_program.sandboxes.docker.engine import open_engine, remove_container
from ingestion_program.sandboxes.docker.engine_paths import on_engine_host
from ingestion_program.sandboxes.docker.sandbox import ContainerSandbox
from ingestion_program.sandboxes.gpus import Gpu
from tasks_data.runtime.frameworks import Framework

OWNER_LABEL = "pgdl.owner"
_NEVER_STARTED_SECONDS = 600
_BUILD_OPTIONS = {
    Framework.TENSORFLOW: "--build-arg DEVICE=cpu . (leave out the build argument for GPUs)",
    Framework.TORCH: "--build-arg FRAMEWORK=torch .",
}


@dataclass(frozen=True)
class DockerLauncher:
    """Starts containers, labelled with `owner`. `runtime` replaces runc, such as with runsc."""

    image: str
    owner: str
    gpu: Gpu | None = None
    runtime: str | None = None
    cpus: float = 2
    framework: Framework = Framework.TENSORFLOW

    @property
    def kind(self) -> SandboxKind:
        return "docker"

    @property
    def may_run_task_code(self) -> bool:
        return True

    @property
    def description(self) -> dict[str, str]:
        optional = {"container_runtime": self.runtime, "gpu": self.gpu and self.gpu.name}
        given = {name: value for name, value in optional.items() if value}
        return {"sandbox": self.kind, "image": self.image, **given}

    def require_usable(self) -> None:
        with open_engine() as client:
            try:
                client.images.get(self.image)
            except ImageNotFound as error:
                raise SandboxError(
                    f"Docker has no image {self.image}. Build it in a checkout: docker build "
                    f"--file Dockerfile.gpu --tag {self.image} {_BUILD_OPTIONS[self.framework]}"
                ) from error
            info = client.info()
        if self.runtime and self.runtime not in info["Runtimes"]:
            known = ", ".join(info["Runtimes"])
            raise SandboxError(f"Docker has no runtime {self.runtime}. It has {known}.")
        # Docker would only warn, and run the container without the limit.
        if lacking := [key for key in ("MemoryLimit", "PidsLimit") if not info.get(key)]:
            raise SandboxError(f"Docker lacks {' and '.join(lacking)}. Enable those cgroups.")

    def installation(self) -> object:
        with open_engine() as client:
            return client.images.get(self.image).id

    def launch(self, request: LaunchRequest) -> ContainerSandbox:
        with open_engine() as client, ExitStack() as on_failure:
            _remove_never_started(client)
            source = on_engine_host(client, request.folder.root)
            options = self.options(request, source)
            if request.cores and client.info().get("CPUSet"):  # A rootless engine may lack it.
                options["cpuset_cpus"] = request.cpu_list
            container = client.containers.create(**options)
            identifier = str(container.id)
            on_failure.callback(remove_container, client, identifier)
            # Attached before it starts, or its first output would be lost.
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            sandbox = ContainerSandbox(identifier, container.attach_socket(params=streams))
            on_failure.callback(sandbox.close)
            container.start()
            on_failure.pop_all()
        return sandbox

    def options(self, request: LaunchRequest, source: Path | None = None) -> dict[str, Any]:
        """The arguments with which the container is created.

        `source` is the slot folder on the engine's host, if that has another path for it.
        """
        source = source or request.folder.root
        limits = request.limits
        scratch_bytes = limits.scratch_mb * MB // 2
        gpus = [self.gpu.uuid] if self.gpu else []
        return {
            "image": self.image,
            "entrypoint": ["python"],
            "command": request.arguments(is_sandboxed=True),
            "environment": request.environment()
            | {"NVIDIA_VISIBLE_DEVICES": "".join(gpus) or "void"}
            | {"CUDA_VISIBLE_DEVICES": "".join(gpus)},
            "labels": {OWNER_LABEL: self.owner},
            "hostname": "sandbox",
            "stdin_open": True,
            "auto_remove": True,
            "init": False,
            "runtime": self.runtime,
            "user": "65534:65534",
            "network_mode": "none",
            "ipc_mode": "private",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "read_only": True,
            "mounts": [Mount(str(MOUNT_POINT), str(source), "bind", read_only=True)],
            # A file made in Docker's own /dev/mqueue is a message queue.
            "tmpfs": {"/tmp": f"size={scratch_bytes},mode=1777,exec", "/dev/mqueue": "ro"},
            "shm_size": scratch_bytes,
            "mem_limit": limits.memory_mb * MB,
            "memswap_limit": limits.memory_mb * MB,
            "nano_cpus": int(min(self.cpus, os.cpu_count() or 1) * 1e9),
            "pids_limit": limits.processes_on_host,
            "log_config": LogConfig(type=LogConfig.types.NONE),
            "device_requests": [
                DeviceRequest(device_ids=[u], capabilities=[["gpu"]]) for u in gpus
            ],
        }


def remove_orphans(owner: str) -> None:
    """Removes this owner's containers. Call it while none of its sandboxes is open."""
    with open_engine() as client:
        for container in client.api.containers(
            all=True, filters={"label": f"{OWNER_LABEL}={owner}"}
        ):
            remove_container(client, container["Id"])


def _remove_never_started(client: docker.DockerClient) -> None:
    """Removes old containers whose creator was killed before starting them. They never exit."""
    filters = {"label": OWNER_LABEL, "status": "created"}
    for container in client.api.containers(all=True, filters=filters):
        if container["Created"] < time.time() - _NEVER_STARTED_SECONDS:
            remove_container(client, container["Id"])
