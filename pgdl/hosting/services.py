"""Keeps the site, its mail, its background work and a worker running on one machine."""

import math
import resource
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Self
from urllib.parse import urlsplit

import click
import httpx

from competition.accounts.trust import is_unsandboxed, signup_path
from competition.mail.service import run_mail_service
from competition.queue.unsandboxed import require_no_untrusted_work
from competition.tasks.background import start_background_work
from competition.upgrade.opening import open_platform
from pgdl.hosting.front_server import Backend, run_front_server
from pgdl.hosting.processes import start_child, stop_children
from pgdl.logs import log_to_standard_error
from tasks_data.base.errors import InputError
from worker.service import run_worker
from worker.settings import WorkerSettings

_RESTART_SECONDS = 30
_OPEN_FILES = 10_240


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Try another --port.") from error


def work(settings: WorkerSettings, gpus: str | None, slots: int | None) -> None:
    """Run a worker, unless it would run a stranger's code without a sandbox."""
    if settings.sandbox == "none":
        with open_platform(settings, upgrade=False) as platform, platform.reading() as session:
            require_no_untrusted_work(session)
    run_worker(settings, gpus, slots)


class Services:
    """Supervises the site's and the worker's processes. Ctrl-C ends the `with` block quietly."""

    def __init__(
        self, settings: WorkerSettings, *, slots: int | None = None, log_level: str = "info"
    ) -> None:
        self._settings, self._slots, self._log_level = settings, slots, log_level
        self._site: BaseProcess | None = None
        self._front: BaseProcess | None = None
        self._worker: BaseProcess | None = None
        self._restart_at = math.inf
        self._signup_path: str | None = None
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        log_to_standard_error()
        self._platform = open_platform(self._settings)  # A bad setting is reported here, and once.
        if is_unsandboxed(self._platform):
            self._signup_path = signup_path(self._platform)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._stopping.set()
        stop_children([child for child in (self._worker, self._front) if child])
        stop_children([self._site] if self._site else [])  # Last, to answer what has arrived.
        self._platform.close()
        return kind is KeyboardInterrupt

    def start_worker(self) -> None:
        self._restart_at = math.inf
        job = partial(work, self._settings, None, self._slots)
        self._worker = start_child(job, self._log_level)

    def start_site(self, listener: socket.socket) -> None:
        """Start gunicorn and the front server, and print the address once it responds."""
        host, port = listener.getsockname()[:2]
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        settings, key = self._settings, secrets.token_hex(16)
        with listen("127.0.0.1", 0) as private:
            backend = Backend(private.getsockname()[1], settings.site_processes, key)
            self._site = self._start_server(partial(_run_site, settings, private, key))
        self._front = self._start_server(
            partial(run_front_server, listener, backend, settings.data_dir)
        )
        while True:
            self.check_children()
            with suppress(httpx.TransportError):
                health = httpx.get(f"{address}/healthz", timeout=1, trust_env=False)
                if health.status_code != httpx.codes.BAD_GATEWAY:
                    break
        mail = partial(run_mail_service, self._platform, self._stopping)
        threading.Thread(target=mail, daemon=True).start()
        start_background_work(self._platform, self._stopping)
        prefix = urlsplit(settings.public_url).path
        click.echo(f"The site is at {address}{prefix}")
        if self._signup_path:
            link = (settings.public_url or address) + self._signup_path
            click.echo(f"It has no sandbox, so signing up needs this secret link: {link}")

    def _start_server(self, job: Callable[[], None]) -> BaseProcess:
        """Start a child that may open many files: each waiting upload holds a socket and a file."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
        try:
            return start_child(job, self._log_level)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    def watch(self) -> None:
        """Check the children until this process is stopped."""
        while True:
            self.check_children()
            time.sleep(0.5)

    def check_children(self) -> None:
        """Raise if the site has stopped. A worker that has stopped is restarted after a pause."""
        if any(child and not child.is_alive() for child in (self._site, self._front)):
            raise click.ClickException("The site stopped.")
        if self._worker and not self._worker.is_alive():
            click.echo(f"The worker stopped. Another starts in {_RESTART_SECONDS} s.", err=True)
            self._worker, self._restart_at = None, time.monotonic() + _RESTART_SECONDS
        if time.monotonic() >= self._restart_at:
            self.start_worker()


def _run_site(settings: WorkerSettings, listener: socket.socket, key: str) -> None:
    from pgdl.hosting.site_server import SiteServer  # Only its own process needs Flask.

    SiteServer(settings, listener, key).run()
