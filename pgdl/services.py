"""Runs the site and a worker as child processes, which stop with this one however it ends."""

import math
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Self

import click
import httpx

from competition.platform import Platform
from pgdl.logs import log_to_standard_error
from pgdl.stopping import STOP_SIGNALS, stop_as_on_ctrl_c
from tasks_data.errors import InputError, exit_on_bad_input
from worker.settings import WorkerSettings

_RESTART_SECONDS = 30
_STOP_SECONDS = 15


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Try another --port.") from error


class Services:
    """Ctrl-C ends the `with` block quietly."""

    def __init__(self, settings: WorkerSettings, listener: socket.socket) -> None:
        self._settings, self._listener = settings, listener
        host, port = listener.getsockname()[:2]
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._site: BaseProcess | None = None
        self._worker: BaseProcess | None = None
        self._work_arguments: tuple[object, ...] = ()
        self._restart_at = math.inf

    def __enter__(self) -> Self:
        log_to_standard_error()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for number in (signal.SIGINT, *STOP_SIGNALS):
            signal.signal(number, signal.SIG_IGN)
        children = [child for child in (self._worker, self._site) if child]
        for child in children:
            child.terminate()
        for child in children:
            child.join(_STOP_SECONDS)
            child.kill()
        return kind is KeyboardInterrupt

    def start(
        self, *, with_worker: bool, slots: int | None = None, log_level: str = "info"
    ) -> None:
        """Returns when the site answers."""
        Platform(self._settings).close()  # A bad setting is reported here, and once.
        self._site = _spawn(_run_site, self._settings, self._listener, log_level)
        if with_worker:
            self._work_arguments = (self._settings, None, slots, log_level)
            self._start_worker()
        while True:
            self._require_site()
            with suppress(httpx.TransportError):
                httpx.get(f"{self.address}/healthz", timeout=1, trust_env=False)
                return

    def watch(self) -> None:
        """Until we are stopped. The site stays up while a worker is down."""
        while True:
            self.look()
            time.sleep(0.5)

    def look(self) -> None:
        self._require_site()
        if self._worker and not self._worker.is_alive():
            click.echo(f"The worker stopped. Another starts in {_RESTART_SECONDS} s.", err=True)
            self._worker, self._restart_at = None, time.monotonic() + _RESTART_SECONDS
        if time.monotonic() >= self._restart_at:
            self._start_worker()

    def _start_worker(self) -> None:
        self._restart_at = math.inf
        self._worker = _spawn(work, *self._work_arguments)

    def _require_site(self) -> None:
        if self._site and not self._site.is_alive():
            raise click.ClickException("The site stopped.")


def work(
    settings: WorkerSettings, gpus: str | None, slots: int | None, log_level: str = "info"
) -> None:
    from worker.service import run_worker

    log_to_standard_error(log_level)
    with suppress(KeyboardInterrupt):
        run_worker(settings, gpus, slots)


def _run_site(settings: WorkerSettings, listener: socket.socket, log_level: str) -> None:
    from pgdl.site_server import SiteServer

    log_to_standard_error(log_level)
    SiteServer(settings, listener).run()


def _spawn(target: Callable[..., None], *arguments: object) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=_child, args=(target, *arguments))
    process.start()
    return process


def _child(target: Callable[..., None], *arguments: object) -> None:
    os.setsid()  # Ctrl-C reaches only the parent, which stops us in order.
    stop_as_on_ctrl_c()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with exit_on_bad_input(), suppress(KeyboardInterrupt):
        target(*arguments)


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
