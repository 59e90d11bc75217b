"""Real launchers, or a skip that says how to get them."""

import os
import secrets

import pytest

from ingestion_program.sandbox import SandboxError
from worker.launchers.choice import Launchers
from worker.settings import WorkerSettings

IMAGE = os.environ.get("TEST_SANDBOX_IMAGE", "pgdl-sandbox")


def launcher_for(kind):
    settings = WorkerSettings(sandbox=kind, sandbox_image=IMAGE)
    launchers = Launchers(settings, f"test-{secrets.token_hex(4)}")
    try:
        return launchers.make(launchers.choose())
    except SandboxError as error:
        pytest.skip(" ".join(str(error).splitlines()))
