"""Connects to the Docker engine, and turns its failures into `SandboxError`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

import docker
from docker.errors import APIError, DockerException, NotFound
from requests import RequestException

from ingestion_program.sandboxes.base import SandboxError

REMOVAL_SECONDS = 60


@contextmanager
def open_engine() -> Iterator[docker.DockerClient]:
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


def remove_container(client: docker.DockerClient, identifier: str) -> None:
    """Kills and removes a container, and returns once it is gone."""
    with suppress(NotFound):
        try:
            client.api.remove_container(identifier, force=True, v=True)
        except APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:  # The engine is already removing it.
                raise
            client.api.wait(identifier, timeout=REMOVAL_SECONDS, condition="removed")
