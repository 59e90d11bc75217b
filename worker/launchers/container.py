"""A sandbox that is a Docker container, with limits that the kernel enforces.

It cannot outlive us: when we die its input closes, its server exits, and the engine removes it.
"""

import os
import select
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from docker.types import DeviceRequest, LogConfig, Mount
from requests import RequestException

from ingestion_program.limits import MB
from ingestion_program.sandbox import MOUNT_POINT, Order, SandboxError
from worker.gpus import Gpu
from worker.launchers.engine_paths import on_engine_host

OWNER_LABEL = "pgdl.owner"
_FRAME_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1
_NEVER_STARTED_SECONDS = 600
_REMOVAL_SECONDS = 60


@dataclass(frozen=True)
class DockerLauncher:
    """Containers are labelled with `owner`. `runtime` names another than runc, such as runsc."""

    image: str
    owner: str
    gpu: Gpu | None = None
    runtime: str | None = None
    cpus: float = 2

    @property
    def description(self) -> dict[str, str]:
        optional = {"container_runtime": self.runtime, "gpu": self.gpu and self.gpu.name}
        return {"sandbox": "docker", "image": self.image} | {k: v for k, v in optional.items() if v}

    def require_usable(self) -> None:
        """Raises with the reason and the remedy where there is no engine or no image."""
        with _engine() as client:
            try:
                client.images.get(self.image)
            except ImageNotFound as error:
                raise SandboxError(
                    f"Docker has no image {self.image}. Build it in a checkout: docker build "
                    f"--file Dockerfile.gpu --tag {self.image} --build-arg DEVICE=cpu . "
                    "(leave out the build argument for GPUs)"
                ) from error
            info = client.info()
        if self.runtime and self.runtime not in info["Runtimes"]:
            known = ", ".join(info["Runtimes"])
            raise SandboxError(f"Docker has no runtime {self.runtime}. It has {known}.")
        # Docker would only warn, and run the container without the limit.
        if lacking := [key for key in ("MemoryLimit", "PidsLimit") if not info.get(key)]:
            raise SandboxError(f"Docker lacks {' and '.join(lacking)}. Enable those cgroups.")

    def remove_orphans(self) -> None:
        """Removes this owner's containers. Call it while none of its sandboxes is open."""
        filters = {"label": f"{OWNER_LABEL}={self.owner}"}
        with _engine() as client:
            for container in client.api.containers(all=True, filters=filters):
                _remove(client, container["Id"])

    def launch(self, order: Order) -> "_Container":
        with _engine() as client, ExitStack() as on_failure:
            _remove_never_started(client)
            source = on_engine_host(client, order.folder.root)
            container = client.containers.create(**self.options(order, source))
            identifier = str(container.id)
            on_failure.callback(_remove, client, identifier)
            # Attached before it starts, or its first words would be lost.
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            sandbox = _Container(identifier, container.attach_socket(params=streams))
            on_failure.callback(sandbox.close)
            container.start()
            on_failure.pop_all()
        return sandbox

    def options(self, order: Order, source: Path | None = None) -> dict[str, Any]:
        """`source` is the slot folder on the engine's host, if that has another path for it."""
        source = source or order.folder.root
        limits = order.limits
        scratch_bytes = limits.scratch_mb * MB // 2
        gpus = [self.gpu.uuid] if self.gpu else []
        return {
            "image": self.image,
            "entrypoint": ["python"],
            "command": order.arguments(),
            "environment": order.environment()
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
            "pids_limit": limits.processes,
            "log_config": LogConfig(type=LogConfig.types.NONE),
            "device_requests": [
                DeviceRequest(device_ids=[u], capabilities=[["gpu"]]) for u in gpus
            ],
        }


class _Container:
    def __init__(self, identifier: str, attachment: Any) -> None:
        self._id = identifier
        self._attachment = attachment
        self._socket: socket.socket = attachment._sock
        self._frames = b""
        self._errors = b""
        self._has_died = False

    def send(self, data: bytes) -> None:
        with suppress(ConnectionError):
            self._socket.sendall(data)

    def receive(self, timeout_seconds: float) -> bytes | None:
        if not select.select([self._socket], [], [], timeout_seconds)[0]:
            return None
        data = b""
        with suppress(ConnectionError):
            data = self._socket.recv(65536)
        self._has_died = not data
        self._frames += data
        return b"" if self._has_died else b"".join(self._standard_output()) or None

    def exceeded_memory(self) -> bool:
        """The server tells when the kernel ends a child; this tells when it ended the server."""
        if not self._has_died:
            return False
        with _engine() as client:
            # The container may be gone already. The engine's latest events outlast it.
            with suppress(NotFound):
                client.api.wait(self._id, timeout=_REMOVAL_SECONDS, condition="removed")
            filters = {"container": self._id, "event": "oom"}
            now: Any = time.time()  # The engine takes a fraction, whatever the client's types say.
            events = client.api.events(since=1, until=now, filters=filters, decode=True)
            with closing(events):
                return any(events)

    def diagnostics(self) -> str:
        return self._errors.decode(errors="replace")

    def close(self) -> None:
        try:
            with _engine() as client:
                _remove(client, self._id)
        finally:
            self._attachment._response.close()
            self._socket.close()

    def _standard_output(self) -> Iterator[bytes]:
        while len(self._frames) >= _FRAME_HEADER.size:
            stream, size = _FRAME_HEADER.unpack_from(self._frames)
            end = _FRAME_HEADER.size + size
            if len(self._frames) < end:
                return
            payload, self._frames = self._frames[_FRAME_HEADER.size : end], self._frames[end:]
            if stream == _STDOUT:
                yield payload
            else:
                self._errors = (self._errors + payload)[-4000:]


@contextmanager
def _engine() -> Iterator[docker.DockerClient]:
    try:
        client = docker.from_env()
    except DockerException as error:
        raise SandboxError(
            "No Docker engine answers. Install Docker, start it, and let this user reach it."
        ) from error
    try:
        yield client
    except (DockerException, RequestException) as error:
        raise SandboxError(f"Docker: {getattr(error, 'explanation', None) or error}") from error
    finally:
        client.close()


def _remove(client: docker.DockerClient, identifier: str) -> None:
    with suppress(NotFound):
        try:
            client.api.remove_container(identifier, force=True, v=True)
        except APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:  # which says that the engine is at it
                raise
            client.api.wait(identifier, timeout=_REMOVAL_SECONDS, condition="removed")


def _remove_never_started(client: docker.DockerClient) -> None:
    """Whoever is killed between making a container and starting it leaves one that never exits."""
    filters = {"label": OWNER_LABEL, "status": "created"}
    for container in client.api.containers(all=True, filters=filters):
        if container["Created"] < time.time() - _NEVER_STARTED_SECONDS:
            _remove(client, container["Id"])
