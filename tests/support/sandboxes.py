"""Real launchers, or a skip that says how to get them."""

import os
import secrets

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.sandboxes.base import LaunchRequest, SandboxError
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.sandboxes.settings import SandboxSettings
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework

IMAGE = os.environ.get("TEST_SANDBOX_IMAGE", "pgdl-sandbox")
TORCH_IMAGE = os.environ.get("TEST_TORCH_SANDBOX_IMAGE", "pgdl-sandbox-torch")
IMAGES = {"PGDL_SANDBOX_IMAGE": IMAGE, "PGDL_TORCH_SANDBOX_IMAGE": TORCH_IMAGE}
NO_IMAGES = dict.fromkeys(IMAGES, "pgdl-absent")


def launcher_for(kind, framework=Framework.TENSORFLOW):
    settings = SandboxSettings(sandbox_image=IMAGE, torch_sandbox_image=TORCH_IMAGE)
    launcher = Launchers(settings, f"test-{secrets.token_hex(4)}").make(kind, framework)
    try:
        launcher.require_usable()
    except SandboxError as error:
        pytest.skip(" ".join(str(error).splitlines()))
    return launcher


def request_to_run(source, folder, limits=None):
    """Runs `source` in place of the fork server, which takes seconds to start."""
    slot = SlotFolder(folder / "slot")
    server = slot.code / "ingestion_program/inside/server.py"
    server.parent.mkdir(parents=True)
    server.write_text(source)
    return LaunchRequest(slot, limits or Limits(memory_mb=64), Runtime(), Framework.TENSORFLOW)
