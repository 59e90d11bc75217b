"""A project of Docker Compose, from the checkout's files and images that are built already."""

import json
import os
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import eventually

CHECKOUT = Path(__file__).parents[2]


def compose_program():
    """TEST_COMPOSE names another than the first that is there."""
    if named := os.environ.get("TEST_COMPOSE"):
        return shlex.split(named)
    if shutil.which("docker") and _run("docker", "compose", "version", check=False).returncode == 0:
        return ["docker", "compose"]
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    pytest.skip("There is no Docker Compose here. Get it: apt install docker-compose")


def docker(*arguments):
    return _run("docker", *arguments).stdout.decode()


class Project:
    """Leaving the `with` block prints its logs, and removes its containers and volumes."""

    def __init__(self, env_file, *files, **variables):
        self.name = f"pgdl-test-{secrets.token_hex(4)}"
        self._variables = {name: str(value) for name, value in variables.items()}
        self._command = [*compose_program(), "--project-name", self.name, "--env-file", env_file]
        for file in files:
            self._command += ["--file", CHECKOUT / file]

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        print(self.run("logs", "--no-color", check=False).stdout.decode())
        self.run("down", "--volumes", "--remove-orphans", "--timeout", "5")

    def run(self, *arguments, **options):
        return _run(*self._command, *arguments, env=os.environ | self._variables, **options)

    def admin(self, *arguments, stdin=b""):
        return self.run("exec", "-T", "site", "pgdl", "admin", *arguments, input=stdin).stdout

    def containers(self):
        """What the engine knows of each service's, by the service's name."""
        found = docker("ps", "-aq", "--filter", f"label=com.docker.compose.project={self.name}")
        return {
            container["Config"]["Labels"]["com.docker.compose.service"]: container
            for container in json.loads(docker("inspect", *found.split()))
        }

    def wait_until_healthy(self, *services):
        def are_healthy():
            containers = self.containers()
            assert not any(containers[name]["RestartCount"] for name in services)
            return all(containers[s]["State"]["Health"]["Status"] == "healthy" for s in services)

        eventually(are_healthy, 300, pause_seconds=1)


def _run(*command, check=True, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert not check or result.returncode == 0, result.stderr.decode()
    return result
