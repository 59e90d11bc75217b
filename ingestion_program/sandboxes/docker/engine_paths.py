"""Translates our paths to the Docker host's, for a worker that is in a container itself."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

import docker
from docker.errors import NotFound

from ingestion_program.sandboxes.base import SandboxError

# An engine mounts each container's host name from a folder that is named after the container.
_OWN_CONTAINER = re.compile(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ")


def on_engine_host(client: docker.DockerClient, folder: Path) -> Path:
    """The source for a bind mount of `folder`."""
    if sys.platform != "linux":
        return folder
    found = _OWN_CONTAINER.search(Path("/proc/self/mountinfo").read_text(errors="replace"))
    if not found:
        return folder
    try:
        mounts = client.api.inspect_container(found[1])["Mounts"]
    except NotFound:  # Another engine's container, in which this engine runs beside us.
        return folder
    return through_mounts(folder.resolve(), {m["Destination"]: m["Source"] for m in mounts})


def through_mounts(folder: Path, sources: Mapping[str, str]) -> Path:
    """The host's path for a container's `folder`.

    `sources` maps the container's mount points to the host's folders, or to "" for a tmpfs.
    """
    mount_point = next((p for p in (folder, *folder.parents) if str(p) in sources), None)
    if mount_point and (source := sources[str(mount_point)]):
        return Path(source, folder.relative_to(mount_point))
    raise SandboxError(
        f"Docker cannot give a sandbox {folder}, which exists only inside this container. "
        "Keep PGDL_DATA_DIR and TMPDIR in a volume."
    )
